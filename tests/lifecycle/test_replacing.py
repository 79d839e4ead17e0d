"""`remember(replaces=, type=)` and `forget_message`."""

import pytest

from backscroll import InvalidInput, NotFound, Unavailable
from backscroll.lifecycle.recover import pending_vectors
from tests.lifecycle.stepping import rigged
from tests.support.conversation import all_memories, contents, said

VIM, HELIX = "My favourite editor is Vim.", "My favourite editor is Helix."
CORRECTION = "Ana has gone over to Zed for good."


async def only_memory(profile, *messages):
    await profile.ingest(messages, "s")
    (memory,) = await all_memories(profile)
    return memory


@pytest.mark.parametrize("modelled", [False, True])
async def test_a_memory_is_replaced_however_and_whenever_the_new_one_is_worded(backend, model, modelled):
    async with backend.connect(**(model.settings if modelled else {})) as client:
        team = client.profile("team")
        versions = [await only_memory(team, said("Ana", VIM))]
        for content, timestamp in ((CORRECTION, "2020-01-01"), (CORRECTION, None), (CORRECTION, None)):
            versions.append(await team.remember(content, timestamp=timestamp, replaces=versions[-1].id))

        history = await team.history(versions[0].id)
        assert [memory.id for memory in history] == [memory.id for memory in versions]
        assert [memory.status for memory in history] == [*["superseded"] * 3, "current"]
        assert "Vim" not in await team.summary()


async def test_correcting_twice_makes_one_version_and_an_unknown_id_stores_nothing(client):
    team = client.profile("team")
    old = await only_memory(team, said("Ana", VIM))
    assert len({(await team.remember(CORRECTION, replaces=old.id)).id for _ in range(2)}) == 1
    with pytest.raises(NotFound):
        await team.remember("I like chess.", replaces="0" * 32)
    with pytest.raises(InvalidInput, match="type"):
        await team.remember("I like chess.", type="rumour")
    assert await contents(team) == [CORRECTION]


async def test_a_replayed_correction_changes_nothing_even_once_the_old_memory_is_deleted(sqlite_rig):
    team = sqlite_rig.profile()
    await team.say(said("Ana", VIM))
    await team.write("remember", content=CORRECTION, replaces=await team.id_of("Vim"))
    await team.catch_up()
    await team.write("delete", id=await team.id_of("Vim"))

    assert (await team.apply(*team.log))[1].error is None
    await team.catch_up()
    assert await team.outline() == [(CORRECTION, "current", 1)]


async def test_a_correction_outlasts_a_restore_an_edit_and_a_model_reading_the_old_words(
    sqlite_backend, model
):
    async with rigged(sqlite_backend) as rig:
        team = rig.profile()
        await team.say(said("Ana", VIM, id="1"))
        await team.write("remember", content=CORRECTION, replaces=await team.id_of("Vim"), type="instruction")
        records = await team.export()
    async with sqlite_backend.connect() as client:
        await client.profile("copy").restore(records)
        await client.profile("copy").edit_message("s", "1", f"Hello! {VIM}")
    async with sqlite_backend.connect(**model.settings) as client:
        copy = client.profile("copy")
        assert await copy.reextract() == 1
        await copy.flush()

        (current,), (old,) = await all_memories(copy, "current"), await all_memories(copy, "superseded")
        assert (current.content, current.type, old.superseded_by) == (CORRECTION, "instruction", current.id)


@pytest.mark.parametrize("modelled", [False, True])
async def test_a_memory_has_the_type_that_was_last_asked_for(sqlite_backend, model, modelled):
    async with sqlite_backend.connect(**(model.settings if modelled else {})) as client:
        team = client.profile("team")
        await team.remember(VIM)
        for kind in ("instruction", "task", "fact", "event"):
            memory = await team.remember(VIM, type=kind)
            assert (memory.type, memory.status) == (kind, "current")
            assert await all_memories(team, "current") == [memory]


async def test_a_forgotten_message_stays_out_of_answers_and_is_kept(memory):
    team, copy = memory.profile("team"), memory.profile("copy")
    messages = [said("Ana", f"{VIM} Zebras!", id="1"), said("Bo", "zebras, eh", "2026-01-06")]
    old = await only_memory(team, *messages)
    await copy.restore(team.export())
    for candidate in (await team.recall("zebras")).candidates:
        assert await team.forget_message(candidate.sources[0].id)
    assert not await team.forget_message("unknown")
    assert (await team.get(old.id)).status == "forgotten"

    await team.ingest(messages, "s")
    await team.edit_message("s", "1", f"More zebras. {HELIX}")
    await copy.restore(team.export())
    for profile in (team, copy):
        assert (await profile.recall("zebras or a favourite editor")).candidates == []
        assert "zebras" not in (await profile.summary()).lower()
        assert await contents(profile) == []
        assert "zebras, eh" in str([record async for record in profile.export()])


@pytest.mark.parametrize("forgotten", [0, 1, 2])
async def test_a_memory_that_others_also_stated_only_loses_a_forgotten_message(client, forgotten):
    team = client.profile("team")
    old = await only_memory(team, *(said("Ana", VIM, f"2026-01-0{n}", str(n)) for n in (1, 2, 3)))
    await team.forget_message(old.sources.pop(forgotten).id)

    (memory,) = await all_memories(team)
    assert (memory.id, memory.status, memory.sources) == (old.id, "current", old.sources)


async def test_remembering_succeeds_while_the_embedder_is_down_and_the_vector_follows(
    sqlite_rig, monkeypatch
):
    async def refuse(texts):
        raise Unavailable("the endpoint is down")

    team = sqlite_rig.profile()
    monkeypatch.setattr(sqlite_rig.engine.services.embedder.unchecked, "embed", refuse)
    memory = await (await team.write("remember", content=VIM)).result()

    assert memory.status == "current"
    assert [waiting.id for waiting in (await pending_vectors(team.context))[0]] == [memory.id]
