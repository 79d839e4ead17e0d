import asyncio
import json

import pytest
from typer.testing import CliRunner

from backscroll import Unavailable
from backscroll.cli import app
from backscroll.engine import reindex as reindexing
from infra.harness.model_server import Fault, Hold
from infra.harness.waiting import eventually
from tests.lifecycle.sample import DELETED, HELIX, VIM
from tests.support.conversation import contents


@pytest.fixture
def other(model):
    """Its vectors have 64 dimensions, and the default model's 384."""
    return {"embedding_model": "scripted", "embedding_base_url": model.url}


def move(backend, **settings):
    return reindexing.reindex(backend.settings(**settings), backend.store(), lambda count: None)


async def fill(backend):
    async with backend.connect() as memory, backend.connect("other") as elsewhere:
        await memory.profile("team").ingest([VIM, HELIX], "s")
        await elsewhere.profile("team").ingest([DELETED], "s")


async def channels(profile, query):
    return {name for found in (await profile.recall(query)).candidates for name in found.channels}


async def test_an_interrupted_move_resumes_where_it_stopped(backend, model, other):
    await fill(backend)
    with pytest.raises(Unavailable, match="backscroll reindex"):
        await backend.transport(**other).open()
    model.next("embed", None, None, Fault(503))
    with pytest.raises(Unavailable):
        await move(backend, **other)
    with pytest.raises(Unavailable, match="unfinished"):
        await backend.transport().open()
    assert await move(backend, **other) in (4, 5)
    assert await move(backend, **other) == 0
    async with backend.connect("other", **other) as memory:
        assert "vector" in await channels(memory.profile("team"), "I own a red Vespa.")
        assert (await memory.profile("team").status()).pending == 0


async def test_a_model_that_does_not_exist_leaves_the_store_usable(sqlite_backend, other):
    await fill(sqlite_backend)
    with pytest.raises(Unavailable):
        await move(sqlite_backend, **other | {"embedding_model": "misspelt"})
    async with sqlite_backend.connect() as memory:
        assert "vector" in await channels(memory.profile("team"), "favourite editor")


async def test_a_move_does_not_write_over_a_deletion(backend, model, other):
    async with backend.connect() as memory:
        team = memory.profile("team")
        await team.ingest([VIM, HELIX], "s")
        model.next("embed", None, hold := Hold())
        moving = asyncio.create_task(move(backend, **other))
        await eventually(lambda: len(model.calls) == 2)
        await team.delete_message("s", "2")
        hold.release()
        await moving
    async with backend.connect(**other) as memory:
        assert await contents(memory.profile("team"), "all") == [VIM["content"]]
        assert "Helix" not in str(await memory.profile("team").recall("My favourite editor is Helix."))


async def test_the_command_moves_the_store_that_the_settings_name(backend, other):
    await fill(backend)
    settings = backend.settings()
    named = {"home": settings.home, "prefix": settings.prefix, **other}
    if backend.name == "opensearch":
        # Only the scheme is read: the command goes straight to OpenSearch.
        named |= {"url": " Kafka://", "opensearch_url": settings.opensearch_url}
    environment = {f"BACKSCROLL_{name.upper()}": str(value) for name, value in named.items()}
    result = await asyncio.to_thread(CliRunner().invoke, app, ["reindex", "--json"], env=environment)
    assert json.loads(result.stdout) == {"count": 6}


async def test_a_process_that_opened_an_empty_store_does_not_search_another_models_vectors(
    sqlite_backend, other
):
    async with sqlite_backend.connect(**other) as early, sqlite_backend.connect() as writer:
        await writer.profile("team").ingest([{"content": "The office is in Porto."}])
        with pytest.raises(Unavailable, match="not scripted"):
            await early.profile("team").recall("Where is the office?")
