"""Reads of a scope's file. The caller holds a transaction, so each sees one moment."""

from collections.abc import Sequence
from operator import attrgetter
from sqlite3 import Connection
from typing import Any

import orjson

from backscroll.batching import batched
from backscroll.store.interface import Hit, Kind, Stored, Where
from backscroll.store.sqlite import filters
from backscroll.store.sqlite.schema import BODY, CARD, fingerprint

Ranking = list[tuple[int, float]]
"""Document numbers with their scores, best first."""

_IDS_PER_QUERY = 500
_STORED = f"{BODY}, d.position, written, number"
_CONTENT = "CROSS JOIN documents d USING (number) CROSS JOIN slots USING (slot)"


def rows(db: Connection, columns: str, source: str, values: Sequence[str | int]) -> list[list[Any]]:
    """All rows in one step. sqlite3 gives up the GIL at each, and a busy thread then keeps it for 5 ms."""
    query = f"SELECT json_group_array(json_array({columns})) FROM {source}"
    found: list[list[Any]] = orjson.loads(db.execute(query, values).fetchone()[0])
    return found


def get(db: Connection, kind: Kind, ids: Sequence[str]) -> dict[str, Stored]:
    found = {}
    for some in batched(ids, _IDS_PER_QUERY):
        source = (
            "documents d INDEXED BY by_id CROSS JOIN slots USING (slot)"
            f" WHERE kind = ? AND id IN ({', '.join('?' * len(some))})"
        )
        for id, body, position, written, number in rows(db, f"id, {_STORED}", source, [kind, *some]):
            found[id] = Stored(body, position, (written, number))
    return found


def scan(db: Connection, where: Where, limit: int, descending: bool) -> list[Stored]:
    query, values = _first(db, where, limit, descending)
    found = rows(db, _STORED, f"({query}) {_CONTENT}", values)
    stored = [Stored(body, position, (written, number)) for body, position, written, number in found]
    return sorted(stored, key=attrgetter("position"), reverse=descending)


def count(db: Connection, where: Where) -> int:
    query, values = filters.matches(db, where)
    return int(db.execute(f"SELECT count(*) FROM ({query})", values).fetchone()[0])


def latest_accepted(db: Connection) -> str:
    return str(db.execute("SELECT coalesce(max(accepted), '') FROM documents").fetchone()[0])


def tagged(db: Connection, tags: Sequence[str]) -> dict[str, int]:
    query = "SELECT count(*) FROM tags WHERE tag = ?"
    counts = {tag: db.execute(query, (fingerprint(tag),)).fetchone()[0] for tag in tags}
    return {tag: documents for tag, documents in counts.items() if documents}


def latest(db: Connection, where: Where, limit: int) -> Ranking:
    query, values = _first(db, where, limit, descending=True)
    found = sorted(rows(db, "position, number", f"({query})", values), reverse=True)
    return [(number, 0.0) for _, number in found]


def by_terms(db: Connection, where: Where, terms: Sequence[str], limit: int) -> Ranking:
    tokens = " ".join(terms).replace("\0", " ").replace('"', '""').split(" ")
    expression = " OR ".join(f'"{token}"' for token in dict.fromkeys(tokens) if token)
    if not expression:
        return []
    table = f"{where.kind}_terms"
    source, condition = table, f"{table} MATCH ?"
    values: list[str | int] = []
    if filters.is_narrowed(where):
        holds, values = filters.holds(where)
        source += f" CROSS JOIN documents d ON d.number = {table}.rowid"
        condition += f" AND {holds}"
    query = (
        f"SELECT {table}.rowid AS number, -bm25({table}) AS score FROM {source} WHERE {condition}"
        " ORDER BY score DESC, 1 DESC LIMIT ?"
    )
    found = rows(db, "score, number", f"({query})", [expression, *values, limit])
    return [(number, score) for score, number in sorted(found, reverse=True)]


def hits(db: Connection, rankings: Sequence[Ranking]) -> list[list[Hit]]:
    """A document's features are read once, however many searches found it."""
    numbers = str(sorted({number for ranking in rankings for number, _ in ranking}))
    source = f"(SELECT value AS number FROM json_each(?)) {_CONTENT}"
    found = rows(db, f"number, id, {CARD}", source, [numbers])
    ids = {number: id for number, id, _ in found}
    features = dict(zip(ids, orjson.loads(f"[{','.join(text or '{}' for *_, text in found)}]"), strict=True))
    return [[Hit(ids[number], score, features[number]) for number, score in ranking] for ranking in rankings]


def _first(db: Connection, where: Where, limit: int, descending: bool) -> filters.Sql:
    query, values = filters.matches(db, where)
    return f"{query} ORDER BY position {'DESC' if descending else ''} LIMIT ?", [*values, limit]
