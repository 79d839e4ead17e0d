"""Orders of events that a trial meets too rarely to be relied on."""

import pytest

from backscroll import Unavailable
from backscroll.store.records import ChunkRecord
from infra.harness.model_server import ModelServer
from tests.lifecycle.stepping import rigged
from tests.support.conversation import said


async def test_a_result_that_was_stored_before_a_crash_is_applied_before_an_earlier_chunk_is_filed(backend):
    async def crash_once_stored(name, call):
        result = await call()
        if name == "write":
            rig.watcher = None
            await team.context.refresh()
            if any(chunk.result for chunk in await team.context.records.scan(ChunkRecord)):
                raise Unavailable("crashed")
            rig.watcher = crash_once_stored
        return result

    with ModelServer() as model:
        async with rigged(backend, **model.settings) as rig:
            team = rig.profile()
            await team.write("ingest", messages=[said("Ana", "My favourite editor is Helix.", "2026-03-01")])
            await team.window()
            rig.watcher = crash_once_stored
            with pytest.raises(Unavailable):
                await team.extract()
            await team.say(said("Ana", "My favourite editor is Vim.", "2026-01-01"))

            assert [memory.status for memory in await team.memories()] == ["superseded", "current"]
