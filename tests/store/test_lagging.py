"""The lagging store does lag. The rest of this folder holds it to the same contract as the real ones."""

import pytest

from backscroll.store.interface import Search
from tests.store.documents import MESSAGES, put, scanned


@pytest.fixture
def connect(lagging_backend):
    return lagging_backend.store


async def test_only_get_sees_a_write_before_a_refresh(store, scope, name):
    await scope.write([put("a", tags=["new"])])
    assert list(await scope.get("message", ["a"])) == ["a"]
    assert await scanned(scope) == []
    assert await scope.count([MESSAGES]) == [0]
    assert await scope.search([Search(MESSAGES, 5)]) == [[]]
    assert await store.tagged(["new"]) == {}

    await scope.refresh()
    assert await scanned(scope) == ["a"]
    assert await store.tagged(["new"]) == {name: {"new": 1}}


async def test_catching_up_shows_another_clients_writes_only_if_they_are_expected(connect, scope, name):
    other = connect()
    await other.scope(name).write([put("a")])
    await other.close()
    await scope.catch_up()
    assert await scanned(scope) == []

    scope.expect_writes()
    await scope.catch_up()
    assert await scanned(scope) == ["a"]
