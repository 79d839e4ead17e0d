"""Runs searches on one scope's file."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from sqlite3 import Connection

from backscroll.store.interface import Kind, Search
from backscroll.store.sqlite import filters, reads
from backscroll.store.sqlite.vectors import Matrices

Factors = Mapping[tuple[Kind, str], float]
"""What to multiply each phrase's BM25 score by. A phrase that is left out is in no document."""


def rankings(
    held: Matrices, scope: str, searches: Sequence[Search], db: Connection, factors: Factors | None = None
) -> list[reads.Ranking]:
    shapes = sorted({(s.where.kind, s.vector.size) for s in searches if s.vector is not None})
    matrices = {shape: held.of(scope, *shape) for shape in shapes}

    prune = filters.pruner(db)

    def rank(search: Search) -> reads.Ranking:
        if search.terms is not None or search.vector is not None:
            search = replace(search, where=prune(search.where))
        if search.terms is not None and factors is not None:
            return _by_scaled_terms(db, search, factors)
        if search.terms is not None:
            return reads.by_terms(db, search.where, search.terms, search.limit)
        if search.vector is not None:
            matrix = matrices[search.where.kind, search.vector.size]
            return matrix.nearest(db, search.where, search.vector.ravel(), search.limit)
        return reads.by_position(db, search.where, search.limit, not search.oldest_first)

    with ExitStack() as locks:
        # Before the first read fixes the snapshot, so that no matrix is ahead of it.
        for matrix in matrices.values():
            locks.enter_context(matrix.lock)
        found = [rank(search) for search in searches]
    held.trim(in_use=scope)
    return found


def _by_scaled_terms(db: Connection, search: Search, factors: Factors) -> reads.Ranking:
    kind = search.where.kind
    phrases = [phrase for phrase in reads.phrases(search.terms or ()) if (kind, phrase) in factors]
    if not phrases:
        return []
    each = " UNION ALL ".join(reads.bm25(kind, factors[kind, phrase]) for phrase in phrases)
    # The limit keeps SQLite from moving `bm25` into the aggregate, where it cannot be called.
    summed = f"SELECT number, sum(score) AS score FROM ({each} LIMIT -1) GROUP BY number"
    return reads.by_scores(db, search.where, (summed, [*phrases]), search.limit)
