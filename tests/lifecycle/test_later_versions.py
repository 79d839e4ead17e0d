"""What each release since the first wrote must always be readable."""

import json
import tarfile

import pytest

from tests.lifecycle import index_dump
from tests.lifecycle.sample import LABELS, LATER_MESSAGES, as_far_as, exported, folder_of
from tests.support.conversation import said

pytestmark = pytest.mark.parametrize(
    "folder", sorted(folder_of(1).parent.glob("version-[2-9]")), ids=lambda folder: folder.name
)


async def assert_is_the_sample(later):
    best = (await later.recall("staging port", metadata={"teams": "red"})).candidates[0]
    assert (best.sources[0].author_id, best.sources[0].metadata) == ("U2", LABELS)
    assert {message.author for message in (await later.messages(sessions=["general"])).messages} == {
        "Ana",
        "Bo",
    }
    unseen = [said("Di", "I like chess.", authorId="U4"), said("Ed", "I like chess.")]
    assert (await later.ingest([*LATER_MESSAGES, *unseen], "general", backfill=True)).accepted == 0


async def test_a_store_is_read_and_written(backend, folder):
    settings = backend.settings()
    if backend.name == "opensearch":
        index_dump.load(settings.opensearch_url, settings.prefix, folder / "index.jsonl.gz")
    else:
        with tarfile.open(folder / "store.tar.gz") as archive:
            archive.extractall(settings.home, filter="data")
    async with backend.connect() as memory:
        assert (await memory.profile("later").configure()).retention_days == 36_400
        assert "Helix" in (await memory.profile("team").recall("What is Ana's favourite editor?")).answer
        await assert_is_the_sample(memory.profile("later"))


async def test_an_export_is_restored(client, folder):
    records = [json.loads(line) for line in (folder / "later.jsonl").read_text(encoding="utf-8").splitlines()]
    later = client.profile("later")
    await later.restore(records)
    said_then, said_now = (
        [r for r in found if r["kind"] == "message"] for found in (records, await exported(later))
    )
    assert as_far_as(said_then, said_now) == said_then
    await assert_is_the_sample(later)
