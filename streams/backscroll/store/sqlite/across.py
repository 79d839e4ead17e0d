"""One ranking from several files.

Cosines can be compared as they are, but FTS5 weighs a term by how rare it is in its own file. In a profile of
five memories no term is rare, so each term's score is scaled to its rarity in all the files together.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from sqlite3 import Connection
from typing import Any, NamedTuple

from backscroll.store.interface import Hit, Kind, Search
from backscroll.store.sqlite import reads
from backscroll.store.sqlite.rankings import Factors, rankings
from backscroll.store.sqlite.vectors import Matrices

Read = Callable[[str, Callable[[Connection], Any]], Any]
"""Runs a read on a scope's file, and gives None if there is none."""
Phrase = tuple[Kind, str]

_LEAST_IDF = 1e-6


class _Found(NamedTuple):
    order: float | str
    score: float
    number: int
    scope: str


def search(
    read: Read, matrices: Matrices, searches: Sequence[Mapping[str, Search]]
) -> list[list[tuple[str, Hit]]]:
    by_scope: dict[str, dict[int, Search]] = defaultdict(dict)
    for index, parts in enumerate(searches):
        for scope, part in parts.items():
            by_scope[scope][index] = part
    asked = [next(iter(parts.values())) for parts in searches]
    factors = _factors(
        read, by_scope, {(s.where.kind, p) for s in asked for p in reads.phrases(s.terms or ())}
    )

    best: list[list[_Found]] = [[] for _ in searches]
    for scope, own in by_scope.items():
        found = read(scope, partial(_rank, matrices, scope, [*own.values()], factors[scope]))
        for index, ranking in zip(own, found or (), strict=False):
            best[index] += ranking
    best = [
        sorted(found, reverse=not s.oldest_first)[: s.limit] for s, found in zip(asked, best, strict=True)
    ]

    # Only now are features read: most of each file's best are not among the best of all.
    wanted: dict[str, set[int]] = defaultdict(set)
    for ranking in best:
        for hit in ranking:
            wanted[hit.scope].add(hit.number)
    cards = {
        scope: read(scope, partial(reads.cards, numbers=numbers)) or {} for scope, numbers in wanted.items()
    }
    return [
        [(f.scope, Hit(card[0], f.score, card[1])) for f in ranking if (card := cards[f.scope].get(f.number))]
        for ranking in best
    ]


def _rank(
    matrices: Matrices, scope: str, searches: Sequence[Search], factors: Factors, db: Connection
) -> list[list[_Found]]:
    found = []
    for asked, ranking in zip(searches, rankings(matrices, scope, searches, db, factors), strict=True):
        by_position = asked.terms is None and asked.vector is None
        positions = reads.positions(db, [number for number, _ in ranking]) if by_position else {}
        found.append(
            [_Found(positions.get(number, score), score, number, scope) for number, score in ranking]
        )
    return found


def _factors(read: Read, scopes: Collection[str], phrases: Collection[Phrase]) -> dict[str, Factors]:
    counts: dict[str, Counter[Phrase]] = {
        scope: (read(scope, partial(_count, phrases)) if phrases else None) or Counter() for scope in scopes
    }
    total: Counter[Phrase] = sum(counts.values(), Counter())
    return {
        scope: {phrase: _idf(total, phrase) / _idf(own, phrase) for phrase in phrases if own[phrase]}
        for scope, own in counts.items()
    }


def _count(phrases: Collection[Phrase], db: Connection) -> Counter[Phrase]:
    """The documents that hold each phrase, and under "" all those of its kind."""
    counts: Counter[Phrase] = Counter()
    for kind in {kind for kind, _ in phrases}:
        table, own = f"{kind}_terms", [phrase for its_kind, phrase in phrases if its_kind == kind]
        holders = [f"(SELECT count(*) FROM {table} WHERE {table} MATCH ?)"] * len(own)
        row = db.execute(
            f"SELECT (SELECT count(*) FROM {table}_docsize), {', '.join(holders)}", own
        ).fetchone()
        counts.update({(kind, phrase): count for phrase, count in zip(["", *own], row, strict=True)})
    return counts


def _idf(counts: Counter[Phrase], phrase: Phrase) -> float:
    """As FTS5's `bm25` has it."""
    holders, documents = counts[phrase], counts[phrase[0], ""]
    return max(math.log((documents - holders + 0.5) / (holders + 0.5)), _LEAST_IDF)
