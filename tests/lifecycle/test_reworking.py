"""Consolidation, and extracting again with a model."""

import asyncio
import re

import pytest

from backscroll import InvalidInput, Unavailable
from backscroll.lifecycle.restatements import CONSOLIDATE
from infra.harness.model_server import ANY, Fault, Hold
from infra.harness.waiting import eventually
from tests.lifecycle.stepping import rigged
from tests.support.conversation import all_memories, contents, said


async def note(profile, *notes):
    for day, (author, text) in enumerate(notes, 1):
        await profile.write("remember", content=text, author=author, timestamp=f"2026-01-{day:02}")
    await profile.catch_up()


async def consolidated(profile):
    return (await (await profile.write("consolidate")).result()).count


async def test_restatements_become_one_memory_with_every_source(rig):
    team = rig.profile()
    await team.say(
        said("Ana", "I like hiking.", "2026-01-01", "1"),
        said("Ana", "I really like hiking.", "2026-01-02", "2"),
    )
    assert [await consolidated(team), await consolidated(team)] == [1, 0]
    await team.say(said("Ana", "I really like hiking.", "2026-01-03", "3"))
    assert await team.outline() == [("I like hiking.", "current", 3)]
    await team.write("deleteMessage", session_id="s", external_id="1")
    assert await team.outline() == [("I really like hiking.", "current", 2)]


DIFFERENT = [
    (("Ana", "I like hiking."), ("Bo", "I really like hiking.")),
    (("Ana", "I like hiking."), ("Ana", "I do not like hiking.")),
    (("Ana", "The cluster has 3 nodes."), ("Ana", "Our cluster has 5 nodes.")),
    (("Ana", "Cy reports to Bo."), ("Ana", "Bo reports to Cy.")),
    (("Ana", "Cy has a lead role."), ("Ana", "Cy had a lead role.")),
    (("Ana", "We shipped the release on 3 May."), ("Bo", "We shipped our release on 3 May.")),
]


async def test_other_people_negations_numbers_and_events_stay_apart(sqlite_rig):
    for pair in DIFFERENT:
        await note(team := sqlite_rig.profile(), *pair)
        assert (await consolidated(team), len(await team.memories())) == (0, 2), pair


async def test_a_merge_keeps_history_and_a_later_value_replaces_both(sqlite_rig):
    team = sqlite_rig.profile()
    restated = ("Ana", "By the way. My favourite editor is Helix.")
    await note(
        team, ("Ana", "My favourite editor is Vim."), ("Ana", "My favourite editor is Helix."), restated
    )
    assert await consolidated(team) == 1
    await team.say(said("Ana", "My favourite editor is Zed.", "2026-02-01"))
    history = (await team.read("history", id=await team.id_of("Zed"))).memories
    assert [(m.status, len(m.sources)) for m in history] == [
        ("superseded", 1),
        ("superseded", 2),
        ("current", 1),
    ]
    assert len(await team.memories()) == 3


async def test_a_replayed_consolidation_merges_nothing_new(sqlite_rig):
    team = sqlite_rig.profile()
    await note(team, ("Ana", "I like hiking."))
    await consolidated(team)
    await note(team, ("Ana", "I really like hiking."))
    await team.apply(*team.log)
    assert len(await team.memories()) == 2


def agreeing(call):
    assert call.instructions == CONSOLIDATE.instructions
    return {"pairs": [{"n": int(n), "same": True} for n in re.findall(r"^(\d+)\. ", call.text, re.MULTILINE)]}


PARAPHRASES = [
    said("Ana", "I love hiking in the mountains.", "2026-01-01"),
    said("Ana", "I enjoy mountain hikes.", "2026-01-02"),
]


async def test_a_model_merges_paraphrases_but_cannot_overrule_the_rules(sqlite_backend, model):
    others = [
        said("Bo", "I love hiking in the mountains.", "2026-01-03"),
        said("Ana", "I don't like hiking in the mountains.", "2026-01-04"),
        said("Cy", "I own 2 bicycles.", "2026-01-05"),
        said("Cy", "I own 3 bicycles.", "2026-01-06"),
    ]
    async with sqlite_backend.connect() as memory:
        await memory.profile("team").ingest([*PARAPHRASES, *others], "s")
        for name in ("Marta", "Jonas"):
            await memory.profile("team").remember(f"{name} is a maintainer of the billing service.")
        assert await memory.profile("team").consolidate() == 0
        before = await contents(memory.profile("team"), "all")
    assert len(before) == 8
    model.next(ANY, Fault(401), Fault(401))
    model.always(ANY, agreeing)
    async with sqlite_backend.connect(**model.settings) as memory:
        team = memory.profile("team")
        with pytest.raises(Unavailable):
            await team.consolidate()
        assert await team.consolidate() == 1
        assert await contents(team, "all") == [text for text in before if "enjoy" not in text]


async def test_intake_does_not_wait_for_the_model_and_a_replay_does_not_call_it(sqlite_backend, model):
    async with rigged(sqlite_backend, **model.settings) as rig:
        async with sqlite_backend.connect() as memory:
            await memory.profile((team := rig.profile()).ref.name).ingest(PARAPHRASES, "s")
        rig.catch_up_with_the_clock()
        model.next(ANY, hold := Hold(then=agreeing))
        outcome = await team.write("consolidate")
        assert model.calls == []
        waiting = asyncio.create_task(outcome.result())
        await eventually(lambda: model.calls)
        hold.release()
        assert (await waiting).count == 1
        (replayed,) = await team.apply(*team.log)
        assert ((await replayed.result()).count, len(model.calls)) == (1, 1)


async def test_the_model_consolidates_though_nobody_waits_and_the_first_worker_dies(sqlite_backend, model):
    model.always(ANY, agreeing)
    async with rigged(sqlite_backend, **model.settings) as rig:
        async with sqlite_backend.connect() as memory:
            await memory.profile((team := rig.profile()).ref.name).ingest(PARAPHRASES, "s")
        rig.catch_up_with_the_clock()
        await team.write("consolidate")
    async with sqlite_backend.connect(**model.settings) as memory:
        assert (await memory.profile(team.ref.name).flush()).memories == 1


async def test_extracting_again_needs_a_model(client):
    with pytest.raises(InvalidInput, match="BACKSCROLL_LLM_MODEL"):
        await client.profile("team").reextract()


async def test_extracting_again_replaces_the_rules_memories_and_revives_nothing(backend, model):
    messages = [said("Ana", "I like hiking. The office is in Porto."), said("Bo", "I live in Oslo.")]
    async with backend.connect() as memory:
        team = memory.profile("team")
        await team.ingest(messages, "s")
        await team.remember("Always tag before deploying.")
        await team.forget(next(m.id for m in await all_memories(team) if "Porto" in m.content))
    async with backend.connect(**model.settings) as memory:
        team = memory.profile("team")
        assert await team.reextract() == 2
        await team.flush()
        assert await contents(team) == [
            "Always tag before deploying.",
            "Ana: I like hiking.",
            "Bo: I live in Oslo.",
        ]
        assert await contents(team, "forgotten") == ["The office is in Porto."]
        assert await team.reextract() == 0


async def test_replaying_a_request_to_extract_again_changes_nothing(sqlite_backend, model):
    async with rigged(sqlite_backend, **model.settings) as rig, sqlite_backend.connect() as plain:
        team = rig.profile()
        await plain.profile(team.ref.name).ingest(PARAPHRASES[:1], "s")
        rig.catch_up_with_the_clock()
        await team.write("reextract")
        await team.catch_up()
        await plain.profile(team.ref.name).ingest(PARAPHRASES[1:], "s")
        before, calls = await team.export(), len(model.calls)
        await team.apply(*team.log)
        await team.catch_up()
        assert (await team.export(), len(model.calls)) == (before, calls)
