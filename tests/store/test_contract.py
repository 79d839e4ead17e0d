"""What both stores promise about documents."""

import asyncio
import uuid

import pytest

from backscroll.store.interface import Remove, Search, Where
from infra.harness.waiting import eventually
from tests.store.documents import MESSAGES, found, put, scanned, unit, written


async def test_a_scope_that_was_never_written_is_empty(scope):
    await scope.sweep(MESSAGES)
    await scope.scrub()
    assert await scope.get("message", ["a"]) == {}
    assert await scope.scan(MESSAGES, 10) == []
    assert await scope.count([MESSAGES, Where("chain")]) == [0, 0]
    searches = [Search(MESSAGES, 5), Search(MESSAGES, 5, terms=["a"]), Search(MESSAGES, 5, vector=unit(1, 2))]
    assert await scope.search(searches) == [[], [], []]
    assert await scope.write([Remove("message", "a", (1, 1)), put("b", (1, 1), "keep")]) == [None, None]


async def test_asking_for_nothing_gives_nothing(store, scope):
    await written(scope, put("a", text="word", vectors=unit([1, 0])))
    assert await scope.get("message", []) == {}
    assert await scope.write([]) == await scope.count([]) == await scope.search([]) == []
    assert await store.tagged([]) == {}
    assert await scanned(scope, limit=0) == await scanned(scope, Where("message", [[]])) == []
    assert await found(scope, terms=[]) == await found(scope, limit=0, vector=unit(1, 0)) == []


@pytest.mark.parametrize("id", ["a/b?c=d#e", '名前 "x" \'; --\n', "🙂" * 300, "a\0b"], ids=range(4))
async def test_ids_tags_and_bodies_come_back_as_they_were_given(scope, id):
    body = ' {"z": 1.0,\n "a": "é\\u0000🙂' + "x" * 200_000 + '"} '
    [token] = await scope.write([put(id, body=body, position="p", tags=[id], features='{"é": [1]}')])
    [stored] = (await scope.get("message", [id, id + "x", id[:-1]])).values()
    assert (stored.body, stored.position, stored.token) == (body, "p", token)
    await scope.refresh()
    [[hit]] = await scope.search([Search(Where("message", [id]), 5)])
    assert (hit.id, hit.features) == (id, {"é": [1]})


async def test_a_failed_condition_leaves_the_other_writes_alone(scope):
    [first] = await scope.write([put("a", text="first")])
    tokens = await scope.write([put("a"), put("b"), put("a", first, text="second"), put("a", first)])
    assert [token is not None for token in tokens] == [False, True, True, False]
    assert "second" in (await scope.get("message", ["a"]))["a"].body


@pytest.mark.parametrize("vectors", [None, "keep"])
async def test_a_write_that_changes_nothing_still_gets_a_new_token(scope, vectors):
    [first] = await scope.write([put("a")])
    [second] = await scope.write([put("a", first, vectors)])
    assert second not in (None, first)


async def test_a_token_does_not_come_back_with_a_document_created_again(scope):
    [first] = await scope.write([put("a")])
    [removed] = await scope.write([Remove("message", "a", first)])
    assert await scope.write([put("a", first), put("a", first, "keep"), put("a", removed)]) == [None] * 3
    [again] = await scope.write([put("a")])
    assert len({first, removed, again, None}) == 4
    assert await scope.write([Remove("message", "a", first)]) == [None]


async def test_one_of_many_racing_writers_wins(connect, scope, name):
    other = connect()
    await other.open()
    expected = None
    for _ in range(2):
        racers = [each.write([put("a", expected)]) for each in [scope, other.scope(name)] * 5]
        [expected] = [token for [token] in await asyncio.gather(*racers) if token]
    await other.close()
    assert (await scope.get("message", ["a"]))["a"].token == expected


async def test_a_write_becomes_searchable_without_a_refresh(scope):
    await scope.write([put("a", text="soon")])
    assert await eventually(lambda: found(scope, terms=["soon"])) == ["a"]


async def test_thousands_of_documents_are_read_paged_and_swept(scope):
    ids = [f"{number:05}" for number in range(2500)]
    await written(scope, *map(put, ids))
    assert len(await scope.get("message", ids)) == len(ids)
    assert await scanned(scope, limit=20_000) == ids
    assert await scanned(scope, limit=2200, descending=True) == ids[:-2201:-1]
    await scope.sweep(Where("message", after=ids[0]))
    assert await scanned(scope) == ids[:1]


async def test_a_document_may_have_thousands_of_tags_and_long_ones(scope):
    tags = [f"source:{number}" for number in range(5000)] + ["é" * 1000]
    await written(scope, put("a", kind="chain", tags=tags))
    wheres = [Where("chain", [tag]) for tag in tags[-200:]] + [Where("chain", [tags[:200]])]
    assert await scope.count(wheres) == [1] * 201


async def test_a_sweep_removes_what_was_not_yet_refreshed(scope):
    await scope.write([put("a", accepted="1"), put("b", accepted="2"), put("c", accepted="3")])
    await scope.sweep(Where("message", accepted_until="2"))
    assert await scanned(scope) == ["c"]


async def test_tags_are_counted_by_scope(store, scope, name):
    one, two, other = (uuid.uuid4().hex for _ in range(3))
    await written(scope, put("a", tags=[one, two]), put("a", kind="chunk", tags=[one]))
    await written(store.scope(other), put("a", tags=[two]))
    await written(store.scope(uuid.uuid4().hex), put("a", tags=["else"]))
    assert await store.tagged([one, two]) == {name: {one: 2, two: 1}, other: {two: 1}}
