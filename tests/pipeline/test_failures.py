"""Ingestion when the model misbehaves."""

import json

import pytest

from backscroll import Unavailable
from backscroll.pipeline.extract.full_pass import FULL_PASS
from infra.harness.model_script import lines
from infra.harness.model_server import ANY, CutOff, Fault, Hold
from infra.harness.waiting import eventually
from tests.support.conversation import all_memories, contents, said

CITIES = {"Ana": "Porto", "Bo": "Oslo", "Chen": "Lisbon", "Dev": "Pune"}
MESSAGES = [said(name, f"I live in {city}.") for name, city in CITIES.items()]
MEMORIES = [f"{name}: I live in {city}." for name, city in CITIES.items()]


async def test_replies_that_are_fenced_or_led_by_reasoning_are_used_as_they_are(team, model):
    model.always("extract", lambda call: f"```json\n{json.dumps(call.scripted())}\n```")
    model.always("verify", lambda call: f"<think>Hm, {{line 1}}…</think>{json.dumps(call.scripted())}")
    model.always("classify", lambda call: f"Let me see. {json.dumps(call.scripted())}")
    await team.ingest(MESSAGES)
    assert await contents(team) == MEMORIES
    assert len(model.calls) == 3


async def test_replies_that_are_cut_off_empty_or_off_schema_are_retried_or_split(team, model):
    for stage in ("extract", "verify", "classify"):
        model.next(stage, "", {"facts": []}, CutOff())
    assert (await team.ingest(MESSAGES)).failed == 0
    assert await contents(team) == MEMORIES


async def test_what_a_reply_leaves_out_is_asked_again(local, model):
    model.always("verify", lambda call: {"verdicts": call.scripted()["verdicts"][:1]})
    model.always("classify", lambda call: {"memories": call.scripted()["memories"][:3]})
    await local.ingest(MESSAGES)
    assert await contents(local) == MEMORIES


@pytest.mark.parametrize(
    ("stage", "reply"), [("extract", CutOff()), ("verify", {"verdicts": []}), ("classify", "I cannot help.")]
)
async def test_a_chunk_that_cannot_succeed_is_counted_as_failed_and_can_be_retried(team, model, stage, reply):
    model.always(stage, reply)
    receipt = await team.ingest(MESSAGES[:2])
    assert (receipt.failed, receipt.pending, await all_memories(team)) == (1, 0, [])
    assert "reply" in (await team.status()).problem

    model.behave()
    assert await team.retry() == 1
    assert (await team.flush()).failed == 0
    assert await contents(team) == MEMORIES[:2]


async def test_a_chunk_is_split_until_it_fits_a_small_context(local, model):
    model.context_characters = len(FULL_PASS.instructions) + 1800
    filler = [said("Bo", f"Is it time for lunch in room {n} yet, or later on?") for n in range(60)]
    assert (await local.ingest([*MESSAGES[:2], *filler, *MESSAGES[2:]])).failed == 0
    assert await contents(local) == MEMORIES
    assert len(model.asked("extract")) > 2


async def test_a_chunk_that_takes_the_model_too_long_is_split(sqlite_backend, model):
    model.always("extract", lambda call: Hold() if len(lines(call.text)) > 2 else None)
    async with sqlite_backend.connect(**model.settings, llm_timeout=1) as memory:
        await memory.profile("team").ingest(MESSAGES)
        assert await contents(memory.profile("team")) == MEMORIES


async def test_a_server_with_no_schemas_and_no_temperature_serves_every_stage(local, model):
    model.rejected = {"json_schema", "json_object", "temperature"}
    await local.ingest(MESSAGES)
    result = await local.recall("Who lives in Oslo?")
    assert ("Oslo" in result.answer, result.notice) == (True, None)


async def test_an_outage_leaves_messages_recallable_and_work_pending_until_it_resumes_by_itself(team, model):
    model.always(ANY, Fault(503))
    await team.ingest(MESSAGES, timeout=0)

    async def troubled():
        return (status := await team.status()).problem and status

    status = await eventually(troubled)
    assert (status.failed, status.blocked, bool(status.pending)) == (0, False, True)
    assert "Oslo" in (await team.recall("Oslo")).candidates[0].content

    model.behave()

    async def resumed():
        return await contents(team) == MEMORIES

    await eventually(resumed)


async def test_a_wrong_key_is_said_at_once_and_the_work_waits_for_the_right_one(sqlite_backend, model):
    model.key = "right"
    async with sqlite_backend.connect(**model.settings) as memory:
        with pytest.raises(Unavailable, match="BACKSCROLL_LLM_API_KEY"):
            await memory.profile("team").ingest(MESSAGES)
    model.key = None
    async with sqlite_backend.connect(**model.settings) as memory:
        await memory.profile("team").flush()
        assert await contents(memory.profile("team")) == MEMORIES


@pytest.mark.parametrize(
    "fault", [Fault(503), Fault(401), "no", Hold()], ids=["down", "key", "reply", "hung"]
)
async def test_remember_falls_back_to_the_rules_and_still_replaces(sqlite_backend, model, fault):
    async with sqlite_backend.connect(**model.settings, recall_timeout=0.4) as memory:
        team = memory.profile("team")
        await team.ingest(MESSAGES[:1])
        model.always(ANY, fault)
        saved = await team.remember("I live in Braga.", author="Ana")
        assert (saved.type, saved.topic) == ("fact", "ana.location")
        assert await contents(team) == ["I live in Braga."]


async def test_remember_and_recall_do_not_wait_for_a_backfill(sqlite_backend, model):
    model.always("extract", Hold())
    async with sqlite_backend.connect(**model.settings, llm_concurrency=1) as memory:
        team = memory.profile("team")
        await team.ingest(MESSAGES, timeout=0)
        await eventually(lambda: model.in_flight)
        await team.remember("Deploys are on Thursdays.")
        result = await team.recall("When are deploys?")
        assert (result.answer, result.notice) == ("Deploys are on Thursdays.", None)
        assert len(model.asked("extract")) == model.in_flight == 1


async def test_a_text_that_the_server_forbids_fails_alone(local, model):
    model.always(ANY, lambda call: Fault(403) if "Porto" in call.text else None)
    receipt = await local.ingest({**message, "sessionId": message["author"]} for message in MESSAGES)
    assert (receipt.pending, receipt.failed) == (0, 1)
    assert await contents(local) == MEMORIES[1:]
