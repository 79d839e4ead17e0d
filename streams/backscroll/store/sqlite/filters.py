"""A `Where` as SQL."""

from sqlite3 import Connection

from backscroll.store.interface import Where
from backscroll.store.sqlite.schema import fingerprint

Sql = tuple[str, list[str | int]]

_PROBED_ROWS = 500
"""How far a tag is counted to tell whether it is the rarest of a filter's."""


def is_narrowed(where: Where) -> bool:
    return bool(where.tags) or (where.after, where.before, where.accepted_until) != (None, None, None)


def matches(db: Connection, where: Where) -> Sql:
    """Selects each match's number and position, from an index alone."""
    groups = _tag_groups(where)
    if not groups:
        condition, values = _condition(where, [])
        return f"SELECT number, position FROM documents d INDEXED BY by_position WHERE {condition}", values
    if len(groups) > 1:
        groups.sort(key=lambda group: _probe(db, where, group))
    rarest, *others = groups
    condition, values = _condition(where, others)
    test, value = _has_tag(rarest)
    distinct = "DISTINCT" if len(rarest) > 1 else ""
    return f"SELECT {distinct} number, position FROM tags d WHERE {test} AND {condition}", [value, *values]


def holds(where: Where) -> Sql:
    """The condition that the document `d` matches."""
    return _condition(where, _tag_groups(where))


def _tag_groups(where: Where) -> list[list[int]]:
    return [[*map(fingerprint, [group] if isinstance(group, str) else group)] for group in where.tags]


def _has_tag(group: list[int]) -> tuple[str, str | int]:
    if len(group) == 1:
        return "tag = ?", group[0]
    return "tag IN (SELECT value FROM json_each(?))", str(group)


def _condition(where: Where, groups: list[list[int]]) -> Sql:
    bounds = {
        "d.kind = ?": where.kind,
        "d.position > ?": where.after,
        "d.position < ?": where.before,
        "d.accepted <= ?": where.accepted_until,
    }
    tests: list[tuple[str, str | int]] = [(test, v) for test, v in bounds.items() if v is not None]
    for test, value in map(_has_tag, groups):
        same = "kind = d.kind AND position = d.position AND number = d.number"
        tests.append((f"EXISTS (SELECT 1 FROM tags WHERE {test} AND {same})", value))
    return " AND ".join(test for test, _ in tests), [value for _, value in tests]


def _probe(db: Connection, where: Where, group: list[int]) -> int:
    test, value = _has_tag(group)
    query = f"SELECT count(*) FROM (SELECT 1 FROM tags WHERE {test} AND kind = ? LIMIT {_PROBED_ROWS})"
    return int(db.execute(query, (value, where.kind)).fetchone()[0])
