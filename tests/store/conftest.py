import uuid

import pytest

from backscroll.settings import Settings
from backscroll.store.opensearch import OpenSearchStore
from backscroll.store.sqlite import SqliteStore
from infra.harness.cleanup import remove_indices
from tests.support.lagging_store import LaggingIndex


@pytest.fixture(
    scope="module", params=["sqlite", "lagging", pytest.param("opensearch", marks=pytest.mark.servers)]
)
def connect(request, tmp_path_factory):
    """Makes a new client of one store, which a module's tests share, each in scopes of its own."""
    if request.param == "sqlite":
        home = tmp_path_factory.mktemp("home")
        yield lambda: SqliteStore(home)
        return
    if request.param == "lagging":
        homes = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("searchable")
        yield LaggingIndex(*homes, refresh_seconds=1).connect
        return
    url, prefix = request.getfixturevalue("opensearch_url"), f"t{uuid.uuid4().hex[:12]}"
    yield lambda: OpenSearchStore(Settings(opensearch_url=url, prefix=prefix))
    remove_indices(url, prefix)


@pytest.fixture
async def store(connect):
    store = connect()
    await store.open()
    yield store
    await store.close()


@pytest.fixture
def name():
    return uuid.uuid4().hex


@pytest.fixture
def scope(store, name):
    return store.scope(name)
