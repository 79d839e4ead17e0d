"""Clients for tests: the real engine in this process, on each of the two stores."""

import pytest

from backscroll import Client
from backscroll.client.embedded import EmbeddedTransport
from backscroll.settings import Settings
from backscroll.store.opensearch import OpenSearchStore
from backscroll.store.sqlite import SqliteStore
from infra.harness.model_server import ModelServer
from infra.harness.worker import shared_worker
from tests.support.lagging_store import LaggingIndex


class Backend:
    """One empty store, which any number of clients can open."""

    def __init__(self, name, make_store, **settings):
        self.name = name
        self._make_store = make_store
        self._settings = settings

    def settings(self, **overrides):
        return Settings.load(**{**self._settings, **overrides})

    def store(self, **overrides):
        return self._make_store(self.settings(**overrides))

    def transport(self, **overrides):
        return EmbeddedTransport(self.settings(**overrides), self.store(**overrides))

    def connect(self, namespace="default", **overrides):
        """For `async with`. An override is a field of `Settings`, such as `llm_model`."""
        return Client(self.transport(**overrides), namespace)


def on_sqlite(home):
    return Backend("sqlite", lambda settings: SqliteStore(settings.home), home=home)


@pytest.fixture
def sqlite_backend(tmp_path):
    return on_sqlite(tmp_path / "store")


@pytest.fixture
def lagging_backend(tmp_path):
    """SQLite, with searches that show a write only after a refresh."""
    index = LaggingIndex(tmp_path / "store", tmp_path / "searchable")
    return Backend("lagging", lambda _: index.connect(), home=index.home)


@pytest.fixture
def opensearch_backend(opensearch_url, prefix):
    return Backend("opensearch", OpenSearchStore, opensearch_url=opensearch_url, prefix=prefix)


@pytest.fixture(params=["sqlite", pytest.param("opensearch", marks=pytest.mark.servers)])
def backend(request):
    return request.getfixturevalue(f"{request.param}_backend")


@pytest.fixture
async def memory(backend):
    async with backend.connect() as client:
        yield client


@pytest.fixture
async def client(sqlite_backend):
    """On SQLite alone, for what no store does differently."""
    async with sqlite_backend.connect() as opened:
        yield opened


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server


@pytest.fixture
def team(memory):
    return memory.profile("team")


@pytest.fixture(scope="session")
def worker(kafka_url, opensearch_url):
    """One real worker with no model, for every test that leaves it running."""
    with shared_worker(kafka_url, opensearch_url) as worker:
        yield worker
