"""Consolidation that nobody asked for."""

import asyncio

import pytest

from backscroll.lifecycle import consolidate_idle
from backscroll.lifecycle.consolidate_idle import Consolidator
from backscroll.model.ids import ProfileRef
from infra.harness.model_server import ANY, Fault, Hold
from infra.harness.waiting import eventually
from tests.lifecycle.stepping import Stepped, rigged
from tests.lifecycle.test_reworking import PARAPHRASES, agreeing
from tests.support.conversation import contents

AT_ONCE = {"consolidation_idle_seconds": 0.001}


@pytest.fixture(autouse=True)
def two_memories_are_enough(monkeypatch):
    monkeypatch.setattr(consolidate_idle, "NEW_MEMORIES", 2)


async def test_an_idle_profile_is_consolidated_and_no_flush_waits_for_it(backend, model):
    # The scripted server takes a stage that it does not know for "check".
    model.always("check", hold := Hold(then=agreeing))
    async with backend.connect(**model.settings, consolidation_idle_seconds=0.05) as memory:
        team = memory.profile("team")
        await team.ingest(PARAPHRASES, "s")
        await eventually(lambda: model.asked("check"))
        assert (await team.flush()).memories == 2
        hold.release()

        async def merged():
            return len(await contents(team)) == 1

        await eventually(merged)


async def work(backend, model, messages=PARAPHRASES, workers=1, **settings):
    """Stores the messages with no model, and has workers take steps until none is due at once."""
    async with rigged(backend, **model.settings, **settings) as rig:
        team = Stepped(rig, ProfileRef("default", "team"))
        async with backend.connect() as memory:
            await memory.profile(team.ref.name).ingest(messages, "s")
        services = rig.engine.services
        consolidator = Consolidator(services.writer, services.embedder, services.settings)
        while 0 in await asyncio.gather(*(consolidator.step(team.context) for _ in range(workers))):
            pass
        return (await team.read("status")).memories


@pytest.mark.parametrize(
    ("messages", "settings"),
    [(PARAPHRASES, {}), (PARAPHRASES, AT_ONCE | {"consolidation_calls": 0}), (PARAPHRASES[:1], AT_ONCE)],
    ids=["not idle", "no budget", "too little is new"],
)
async def test_it_makes_no_call_unless_it_is_due(sqlite_backend, model, messages, settings):
    assert await work(sqlite_backend, model, messages, **settings) == len(messages)
    assert model.calls == []


async def test_the_budget_holds_across_restarts_and_workers(backend, model, monkeypatch):
    # As between processes, which share no lock.
    monkeypatch.setattr("backscroll.memories.context.ProfileContext.lock", lambda *_: asyncio.Lock())
    model.always(ANY, Fault(429, retry_after=3600))
    for _ in range(4):
        assert await work(backend, model, workers=2, consolidation_calls=2, **AT_ONCE) == 2
    # A call that is counted may yet be held back by the other's Retry-After.
    assert len(model.calls) in (1, 2)


async def test_a_run_that_was_interrupted_is_finished_and_not_repeated(sqlite_backend, model):
    model.next(ANY, Fault(429, retry_after=3600))
    model.always(ANY, agreeing)
    assert [await work(sqlite_backend, model, **AT_ONCE) for _ in range(3)] == [2, 1, 1]
    assert len(model.calls) == 2
