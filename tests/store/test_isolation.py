"""Nothing crosses between two scopes, though they use the same ids, tags and words."""

import asyncio

import pytest

from backscroll.store.interface import Remove, Search, Where
from tests.store.documents import MESSAGES, put, scanned, unit, written

FILTERS = [
    {},
    {"tags": ["x"]},
    {"tags": [["x", "y"]]},
    {"after": "", "before": "z"},
    {"accepted_until": "9"},
]


def owned(id, owner, vector, kind):
    mark = f'{{"id": "{id}", "owner": "{owner}"}}'
    return put(id, None, unit(vector), kind=kind, body=mark, features=mark, terms=f"word {owner}", tags=["x"])


@pytest.fixture
async def theirs(store, scope, name):
    theirs = store.scope(name + "0")
    for kind in ("message", "memory"):
        await asyncio.gather(
            scope.write([owned("a", "ours", [0, 1], kind)]),
            theirs.write([owned(id, "theirs", [1, 0], kind) for id in "abc"]),
        )
    await asyncio.gather(scope.refresh(), theirs.refresh())
    return theirs


async def test_no_read_returns_another_scopes_documents(scope, theirs):
    for kind in ("message", "memory"):
        ours, others = await asyncio.gather(scope.get(kind, list("abc")), theirs.get(kind, list("abc")))
        assert (list(ours), list(others)) == (["a"], list("abc"))
        assert "ours" in ours["a"].body
        wheres = [Where(kind, **narrowed) for narrowed in FILTERS]
        assert await scope.count(wheres) == [1] * len(wheres)
        for where in wheres:
            for descending in (False, True):
                assert await scope.scan(where, 10, descending=descending) == [ours["a"]]


@pytest.mark.parametrize("query", [{}, {"terms": ["word", "theirs"]}, {"vector": unit(1, 0)}], ids=str)
async def test_no_search_returns_another_scopes_documents(scope, theirs, query):
    wheres = [Where(kind, **narrowed) for kind in ("message", "memory") for narrowed in FILTERS]
    searches = [Search(where, limit, **query) for where in wheres for limit in (1, 10)]
    await theirs.search(searches)
    for hits in await scope.search(searches):
        assert [hit.features for hit in hits] == [{"id": "a", "owner": "ours"}]


async def test_no_write_reaches_another_scopes_documents(scope, theirs):
    before = await theirs.scan(MESSAGES, 10)
    token = before[1].token
    assert (
        await scope.write([put("b", token), put("b", token, "keep"), Remove("message", "b", token)])
        == [None] * 3
    )
    await written(scope, put("c"))
    await scope.sweep(MESSAGES)
    await scope.scrub()
    assert await scanned(scope) == []
    assert await theirs.scan(MESSAGES, 10) == before
