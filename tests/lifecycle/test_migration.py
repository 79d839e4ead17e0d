"""A store and an index that the first release wrote become what today's code would have written."""

import itertools
import sqlite3
import tarfile
from contextlib import closing

import httpx
import orjson
import pytest

from backscroll import Unavailable
from backscroll.lifecycle import migrate
from backscroll.model.ids import ProfileRef
from backscroll.store.indexing import to_document
from backscroll.store.interface import Search, Where
from backscroll.store.opensearch import OpenSearchStore
from backscroll.store.records import MemoryRecord, MessageRecord
from tests.lifecycle import index_dump
from tests.lifecycle.sample import folder_of
from tests.lifecycle.stepping import Stepped, rigged
from tests.lifecycle.test_interruptions import crash_after

TEAM = ProfileRef("default", "team")
INDEX = folder_of("1-index") / "index.jsonl.gz"


def fill_with_version_1(backend):
    settings = backend.settings()
    if backend.name == "opensearch":
        index_dump.load(settings.opensearch_url, settings.prefix, INDEX)
    else:
        with tarfile.open(folder_of(1) / "store.tar.gz") as archive:
            archive.extractall(settings.home, filter="data")
    return backend


@pytest.fixture
def large(monkeypatch):
    """The sample takes many steps, and no read waits for them."""
    monkeypatch.setattr(migrate, "STEP_RECORDS", 4)
    monkeypatch.setattr(migrate, "PAGE", 4)


async def assert_answers(team):
    result = await team.read("recall", query="What is Ana's favourite editor?")
    assert "Helix" in result.answer
    assert {"text", "vector"} <= {name for found in result.candidates for name in found.channels}


async def assert_migrated(team):
    records = team.context.records
    assert (await team.read("status")).pending == 0
    for kind in (MessageRecord, MemoryRecord):
        documents = [to_document(record) for record in await records.scan(kind)]
        found = await records.scope.search([Search(Where(kind.kind, d.tags), 100) for d in documents])
        for document, hits in zip(documents, found, strict=True):
            assert {hit.id: hit.features for hit in hits}[document.id] == orjson.loads(
                document.features or "{}"
            )
    [port] = [memory for memory in (await team.read("list")).memories if "9090" in memory.content]
    assert port.sources[0].author_id == "U2"
    await assert_answers(team)


async def test_a_migration_that_keeps_being_killed_answers_meanwhile_and_ends_whole(backend, large):
    fill_with_version_1(backend)
    for attempt in itertools.count():
        async with rigged(backend) as rig:
            team = Stepped(rig, TEAM)
            if attempt % 3 == 0:
                await assert_answers(team)
            # From before a step's progress is noted, to the middle of the next step.
            rig.watcher = crash_after(1 + attempt % 7)
            try:
                await migrate.ensure_migrated(team.context)
            except Unavailable:
                continue
            rig.watcher = None
            assert attempt > 3
            await assert_migrated(team)
            return


async def test_a_large_profile_is_pending_until_the_background_has_migrated_it(sqlite_backend, large):
    async with rigged(fill_with_version_1(sqlite_backend)) as rig:
        assert (await Stepped(rig, TEAM).read("status")).pending == 1
        async with sqlite_backend.connect() as memory:
            assert (await memory.profile("team").flush()).pending == 0
        await assert_migrated(Stepped(rig, TEAM))


async def test_a_filtered_read_waits_for_the_migration(sqlite_backend, large):
    async with rigged(fill_with_version_1(sqlite_backend)) as rig:
        team = Stepped(rig, TEAM)
        assert (await team.read("messages", where={"authors": ["U2"]})).messages
        await assert_migrated(team)


async def test_a_process_of_version_1_that_has_a_file_open_can_write_no_more(sqlite_backend):
    scopes = fill_with_version_1(sqlite_backend).settings().home / "scopes"
    opens_every_write = "SELECT clock FROM state"
    with closing(sqlite3.connect(scopes / f"{TEAM.scope}.sqlite")) as older:
        older.execute(opens_every_write).fetchall()
        async with sqlite_backend.connect() as memory:
            await memory.profile("team").status()
        with pytest.raises(sqlite3.OperationalError):
            older.execute(opens_every_write)
        assert older.execute("PRAGMA user_version").fetchall() == [(2,)]
    assert (scopes / "FORMAT").read_text() == "2\n"


@pytest.mark.servers
async def test_an_upgrade_locks_older_workers_out_of_the_index_and_a_mere_check_does_not(opensearch_backend):
    settings = fill_with_version_1(opensearch_backend).settings()
    index = f"{settings.opensearch_url}/{settings.prefix}-store"
    for upgrade, version in ((False, 1), (True, 2)):
        store = OpenSearchStore(settings, upgrade=upgrade)
        await store.open()
        await store.check_writes()
        await store.close()
        [described] = httpx.get(index, timeout=30).json().values()
        assert described["mappings"]["_meta"] == {"format_version": version}
        assert (f"{settings.prefix}-store-writes" in described["aliases"]) is not upgrade
