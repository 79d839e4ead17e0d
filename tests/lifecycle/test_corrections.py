import asyncio

import pytest

from backscroll import InvalidInput, NotFound
from infra.harness.model_server import Hold
from infra.harness.waiting import eventually
from tests.support.conversation import all_memories, contents, said

VIM = said("Ana", "My favourite editor is Vim.", "2026-01-05", "1")
ZEBRA = said("Ana", "My favourite editor is Zebrawrite.", "2026-02-05", "2")
QUESTION = "What is Ana's favourite editor?"


async def everything_shown(profile, question=QUESTION):
    memories = await all_memories(profile)
    shown = [
        await profile.recall(question),
        memories,
        [await profile.history(memory.id) for memory in memories],
        await profile.summary(),
        [record async for record in profile.export()],
    ]
    return str(shown).lower()


def on_disk(backend, word):
    files = (path for path in backend.settings().home.rglob("*") if path.is_file())
    return any(word.encode() in path.read_bytes().lower() for path in files)


async def test_the_same_words_under_two_external_ids_are_two_messages(team):
    posts = [said("Bo", "deploy done", "2026-01-05", "1"), said("Bo", "deploy done", "2026-01-06", "2")]
    assert (await team.ingest(posts, "ops")).accepted == 2
    assert (await team.ingest(posts, "ops")).duplicates == 2
    assert (await team.status()).messages == 2


async def test_a_deleted_message_is_nowhere_and_what_it_replaced_is_current_again(backend, team):
    await team.ingest([VIM, ZEBRA], "s")
    assert "zebrawrite" in await everything_shown(team)
    await team.delete_message("s", "2")
    assert (await team.ingest([ZEBRA], "s")).accepted == 0
    assert "zebrawrite" not in await everything_shown(team)
    (vim,) = await all_memories(team)
    assert (vim.status, vim.superseded_by, vim.valid_to) == ("current", None, None)
    assert not on_disk(backend, "zebrawrit")


async def test_the_original_of_an_edited_message_does_not_come_back(backend, team):
    original = said("Bo", "The gateway listens on port 8080.", id="1")
    await team.ingest([original], "s")
    await team.edit_message("s", "1", "The gateway listens on port 9090.")
    await team.ingest([original], "s")
    shown = await everything_shown(team, "Which port does the gateway listen on?")
    assert "port 9090" in shown and "port 8080" not in shown
    assert "9090" in (await team.recall("Which port does the gateway listen on?")).answer
    assert not on_disk(backend, "port 8080")


async def test_a_forgotten_memory_stays_in_history_alone_when_its_conversation_comes_again(team):
    conversation = [VIM, {**ZEBRA, "content": f"{ZEBRA['content']} The office is in Porto."}]
    await team.ingest(conversation, "s")
    (zebra,) = [memory for memory in await all_memories(team) if "Zebrawrite" in memory.content]
    await team.forget(zebra.id)
    await team.ingest(conversation, "s")
    await team.edit_message("s", "2", f"The office is in Faro. {ZEBRA['content']}")
    assert "Zebrawrite" not in str(await team.recall(QUESTION)) + await team.summary()
    assert [memory.status for memory in await team.history(zebra.id)] == ["superseded", "forgotten"]
    assert await contents(team) == ["The office is in Faro."]


@pytest.mark.parametrize("erased", ["session", "message"])
async def test_what_is_deleted_while_the_model_works_on_it_never_appears(backend, model, erased):
    model.next("classify", hold := Hold())
    async with backend.connect(**model.settings) as memory:
        team = memory.profile("team")
        await team.ingest([ZEBRA], "s", wait=False)
        await team.flush(wait=False)
        await eventually(lambda: model.asked("classify"))
        await (team.delete_session("s") if erased == "session" else team.delete_message("s", "2"))
        hold.release()
        await team.ingest([VIM], "other")
        assert "zebrawrite" not in await everything_shown(team)
        assert await contents(team) == ["Ana: My favourite editor is Vim."]
        assert not on_disk(backend, "zebrawrit")


async def test_a_memory_that_another_message_states_lives_on_in_that_messages_words(client):
    team = client.profile("team")
    await team.ingest([said("Ana", "Honestly, my favourite editor is Vim!", "2026-01-01", "0"), VIM], "s")
    (before,) = await all_memories(team)
    await team.delete_message("s", "0")
    after = await team.get(before.id)
    assert (after.content, [source.external_id for source in after.sources]) == (VIM["content"], ["1"])
    assert "honestly" not in await everything_shown(team)


async def test_a_statement_that_loses_one_source_is_extracted_again_from_the_rest(sqlite_backend, model):
    model.next("extract", {"memories": [{"lines": [1, 2], "content": "Ana uses Vim and Zebrawrite."}]})
    async with sqlite_backend.connect(**model.settings) as memory:
        team = memory.profile("team")
        await team.ingest([VIM, ZEBRA], "s")
        assert await contents(team) == ["Ana uses Vim and Zebrawrite."]
        await team.delete_message("s", "2")
        assert not on_disk(sqlite_backend, "zebrawrit")
        await team.flush()
        assert await contents(team) == ["Ana: My favourite editor is Vim."]


async def test_a_deleted_memorys_id_does_not_pass_to_a_later_version(client):
    team = client.profile("team")
    await team.ingest([VIM, ZEBRA, said("Ana", VIM["content"], "2026-03-05", "3")], "s")
    latest, _, first = await all_memories(team)
    await team.delete(first.id)
    with pytest.raises(NotFound):
        await team.get(first.id)
    assert [memory.id for memory in await all_memories(team, "current")] == [latest.id]


async def test_a_deleted_profile_leaves_neither_words_nor_names_on_disk(sqlite_backend, client):
    await client.profile("okapi").ingest([ZEBRA], "quagga")
    await client.profile("okapi").delete_session("tapir")
    await client.delete_profile("okapi")
    assert await client.list_profiles() == []
    assert [word for word in ("zebrawrit", "okapi", "quagga", "tapir") if on_disk(sqlite_backend, word)] == []
    assert (await client.profile("okapi").ingest([ZEBRA], "quagga")).accepted == 1


async def test_recall_answers_as_of_any_moment(team):
    await team.ingest([VIM, ZEBRA, said("Bo", "zebrawrite plugins, anyone?", "2026-02-06")], "s")
    assert (await team.recall(QUESTION, as_of="2026-01-01")).candidates == []
    between = await team.recall(QUESTION, as_of="2026-01-20")
    assert "Vim" in between.answer and "zebrawrite" not in str(between).lower()
    assert "Zebrawrite" in (await team.recall(QUESTION, as_of="2026-03-01")).answer


async def test_two_writers_at_once_build_one_chain(backend):
    editors = ["Vim", "Helix", "Emacs", "Nano", "Kate", "Zed"]
    messages = [
        said("Ana", f"My favourite editor is {name}.", f"2026-01-0{day}", name)
        for day, name in enumerate(editors, 1)
    ]
    async with backend.connect() as one, backend.connect() as other:
        first, second = one.profile("team"), other.profile("team")
        await asyncio.gather(
            *(first.ingest([message], "s") for message in messages),
            *(second.ingest([message], "s") for message in reversed(messages)),
            first.delete_message("s", "Zed"),
            second.edit_message("s", "Nano", "My favourite editor is Pico."),
        )
        assert (await first.flush()).pending == 0
        (current,) = await all_memories(first, "current")
        history = [memory.content.split()[-1] for memory in await second.history(current.id)]
        assert history == ["Vim.", "Helix.", "Emacs.", "Pico.", "Kate."]
        assert len(await all_memories(second)) == len(history)


async def test_a_replayed_forget_spares_the_version_that_has_taken_over_the_id(sqlite_rig):
    team = sqlite_rig.profile()
    await team.say(VIM, ZEBRA, said("Ana", VIM["content"], "2026-03-05", "3"))
    await team.write("forget", id=await team.id_of("Vim"))
    await team.write("deleteMessage", session_id="s", external_id="1")
    await team.apply(*team.log)
    assert await team.outline() == [(VIM["content"], "current", 1), (ZEBRA["content"], "superseded", 1)]


async def test_a_namespaces_deletion_covers_what_was_accepted_before_it_and_nothing_after(sqlite_rig):
    lagging, stored, later = (sqlite_rig.profile("acme") for _ in range(3))
    early = lagging.accept("ingest", messages=[ZEBRA])
    await stored.say(ZEBRA)
    await stored.write("deleteNamespace")
    await lagging.apply(early)
    await later.say(VIM)
    before = await later.export()
    await stored.apply(*stored.log)
    assert await lagging.places_of("Zebrawrite") == await stored.places_of("Zebrawrite") == []
    assert (await later.export(), await later.outline()) == (before, [(VIM["content"], "current", 1)])


@pytest.mark.parametrize(
    "edited", ["our office is in Porto", "Our office is in Porto. Our office is in Porto. Bye."]
)
async def test_a_forgotten_sentence_stays_forgotten_through_an_edit_that_keeps_it(client, edited):
    team = client.profile("team")
    await team.ingest([said("Ana", "Our office is in Porto.", id="1")], "general")
    await team.forget((await all_memories(team))[0].id)
    await team.edit_message("general", "1", edited)
    assert await contents(team) == []
    assert "Porto" not in str(await team.recall("Where is our office?"))


async def test_a_message_is_edited_by_our_own_id_too_and_only_in_its_session(client):
    team = client.profile("team")
    await team.ingest([VIM, said("Bo", "The office is in Porto.", "2026-03-01")], "general")
    unnamed, named = (memory.sources[0].id for memory in await all_memories(team))
    await team.edit_message("general", named, "My favourite editor is Helix.")
    with pytest.raises(InvalidInput, match="no external id"):
        await team.edit_message("general", unnamed, "The office is in Faro.")
    with pytest.raises(NotFound, match="another session"):
        await team.delete_message("random", named)
    assert await contents(team) == ["My favourite editor is Helix.", "The office is in Porto."]
    assert (await team.status()).messages == 2
