"""What replaces what, and what does not, whether the model is right or wrong."""

import asyncio

import pytest

from infra.harness.model_script import items
from tests.pipeline.scripting import finds, labels
from tests.support.conversation import all_memories, contents, said

VIM = said("Ana", "My favourite editor is Vim.", "2026-01-05", "1")
HELIX = said("Ana", "My favourite editor is Helix.", "2026-02-05", "2")
VESPA = said("Ana", "I own a red Vespa.", "2026-01-05", "1")
SOLD = said("Ana", "I sold the Vespa.", "2026-03-05", "2")


async def one_by_one(profile, *messages):
    for message in messages:
        await profile.ingest([message], session_id=f"s{message['timestamp']}")


@pytest.mark.parametrize("order", [(VIM, HELIX), (HELIX, VIM)], ids=["in order", "newer first"])
async def test_the_newer_statement_wins_even_under_another_key(team, model, order):
    labels(
        model,
        {
            "Helix": {"attribute": "text editor", "conflicts_with": "Vim"},
            "Vim": {"attribute": "preferred tool", "conflicts_with": "Helix"},
        },
    )
    await one_by_one(team, *order)
    (current,) = await all_memories(team, "current")
    old, new = await team.history(current.id)
    assert ("Vim" in old.content, old.status, old.superseded_by) == (True, "superseded", new.id)
    assert (old.topic, new.topic) == ("ana.preferred-tool", "ana.text-editor")
    assert "Helix" in (await team.recall("What is Ana's favourite editor?")).answer
    assert "Vim" in (await team.recall("What is Ana's favourite editor?", as_of="2026-01-20")).answer


async def test_a_change_of_mind_within_one_chunk_is_a_replacement(local):
    await local.ingest([VIM, HELIX])
    assert await contents(local) == ["Ana: My favourite editor is Helix."]


async def test_a_late_statement_takes_its_place_between_two_others(local):
    await one_by_one(local, VIM, VIM | {"timestamp": "2026-03-05", "externalId": "3"}, HELIX)
    (current,) = await all_memories(local, "current")
    assert [memory.content.split()[-1] for memory in await local.history(current.id)] == [
        "Vim.",
        "Helix.",
        "Vim.",
    ]


async def test_one_persons_preference_never_replaces_anothers(team, model):
    labels(model, {"Emacs": {"conflicts_with": "Vim"}})
    await one_by_one(team, VIM, said("Bo", "My favourite editor is Emacs.", "2026-02-05"))
    current = await all_memories(team, "current")
    assert {(memory.topic, memory.sources[0].author) for memory in current} == {
        ("ana.favourite-editor", "Ana"),
        ("bo.favourite-editor", "Bo"),
    }


async def test_two_people_of_one_name_are_kept_apart(local):
    await one_by_one(local, VIM | {"authorId": "U1"}, HELIX | {"authorId": "U2"})
    assert len(await contents(local)) == 2


@pytest.mark.parametrize(
    "sentences",
    [("I like hiking.", "I like chess."), ("Ana is head chef at Tasca.", "Ana manages Tasca's bookings.")],
    ids=["likes", "roles"],
)
async def test_a_shared_key_alone_replaces_nothing(team, model, sentences):
    finds(model, {sentence: sentence for sentence in sentences})
    labels(model, {"": {"type": "fact", "subject": "Ana", "attribute": "about"}})
    await one_by_one(team, said("Ana", sentences[0]), said("Ana", sentences[1], "2026-02-05"))
    assert [memory.topic for memory in await all_memories(team, "current")] == ["ana.about"] * 2


async def test_a_memory_with_the_same_key_that_search_missed_gets_a_second_look(local, model):
    finds(model, {"Fado": "Only fado gets played.", "silence": "Everybody wants silence."})
    key = {"type": "fact", "subject": "office", "attribute": "music"}
    labels(model, {"fado": key, "silence": key | {"conflicts_with": "fado"}})
    await one_by_one(local, said("Ana", "Fado is all we play."), said("Bo", "We want silence.", "2026-02-05"))
    assert [len(items(call.text, "known")) for call in model.asked("classify")] == [0, 0, 1]
    assert await contents(local) == ["Everybody wants silence."]


@pytest.mark.parametrize("order", [(VESPA, SOLD), (SOLD, VESPA)], ids=["in order", "sale first"])
async def test_an_event_ends_a_fact_and_is_itself_never_replaced(team, model, order):
    finds(model, {"own a": "Ana owns a red Vespa.", "sold": "Ana sold the Vespa."})
    owning = {"type": "fact", "subject": "Ana", "attribute": "scooter", "conflicts_with": "sold"}
    labels(model, {"owns": owning, "sold": {"type": "event", "conflicts_with": "owns"}})
    await one_by_one(team, *order)
    assert [(m.type, m.content) for m in await all_memories(team, "current")] == [
        ("event", "Ana sold the Vespa.")
    ]
    assert await contents(team, "superseded") == ["Ana owns a red Vespa."]

    await one_by_one(team, VESPA | {"timestamp": "2026-06-05"})
    assert await contents(team) == ["Ana owns a red Vespa.", "Ana sold the Vespa."]


@pytest.mark.parametrize("link", ["same_as", "conflicts_with"])
async def test_two_events_stay_two_whatever_the_model_says(team, model, link):
    labels(model, {"5 km": {"type": "event"}, "3 km": {"type": "event", link: "5 km"}})
    runs = [
        said("Ana", "I ran 5 km on Tuesday.", "2026-01-08"),
        said("Ana", "I ran 3 km on Wednesday.", "2026-01-08"),
    ]
    await team.ingest(runs)
    assert [memory.type for memory in await all_memories(team, "current")] == ["event", "event"]


async def test_a_restatement_adds_a_source_and_keeps_its_own_words_if_the_first_is_deleted(local, model):
    finds(model, {"is Vim": "Ana's favourite editor is Vim.", "beats": "For Ana, no editor beats Vim."})
    labels(model, {"favourite": {"type": "fact"}, "beats": {"type": "fact", "same_as": "favourite"}})
    await one_by_one(local, VIM, said("Ana", "No editor beats Vim.", "2026-02-05"))
    (memory,) = await all_memories(local)
    assert len(memory.sources) == 2
    await local.delete_message("s2026-01-05", "1")
    assert await contents(local, "all") == ["For Ana, no editor beats Vim."]


async def test_the_same_words_from_the_same_speaker_are_a_restatement_whatever_the_model_says(local, model):
    finds(model, {"Vim": "Ana's favourite editor is Vim."})
    await one_by_one(local, VIM)
    finds(model, {"Vim": "Vim is the editor that Ana prefers."})
    labels(model, {"prefers": {"type": "fact", "conflicts_with": "favourite"}})
    await one_by_one(local, VIM | {"timestamp": "2026-02-05"})
    (memory,) = await all_memories(local)
    assert len(memory.sources) == 2


async def test_a_new_value_is_not_lost_by_being_called_a_restatement(local, model):
    labels(model, {"9090": {"same_as": "8080"}})
    await one_by_one(
        local, said("Bo", "The staging port is 8080."), said("Bo", "The staging port is 9090.", "2026-02-05")
    )
    assert "Bo: The staging port is 9090." in await contents(local)


async def test_an_assistant_that_repeats_a_memory_neither_doubles_nor_revives_it(team, model):
    await one_by_one(team, VIM, HELIX)
    before = await all_memories(team)
    finds(model, {"is Vim": "Ana likes the editor Vim best.", "is Helix": "Ana likes the editor Helix best."})
    labels(model, {"Vim best": {"conflicts_with": "is Helix"}, "Helix best": {"same_as": "is Helix"}})
    echo = "Your favourite editor is Helix. I once noted that it is Vim."
    await one_by_one(team, said(None, echo, "2026-03-05", role="assistant"))
    assert len(items(model.asked("classify")[-1].text, "new")) == 2
    assert await all_memories(team) == before


async def test_the_same_remember_from_twenty_tasks_is_one_memory_and_one_call(team, model):
    saved = await asyncio.gather(*(team.remember("Deploys are on Thursdays.") for _ in range(20)))
    (memory,) = await all_memories(team)
    assert {each.id for each in saved} == {memory.id}
    assert [call.stage for call in model.calls] == ["classify"]


async def test_remember_keeps_its_words_is_classified_and_can_replace(local, model):
    await local.ingest([said("Bo", "Deploys are on Thursdays.")])
    labels(
        model,
        {"Fridays": {"type": "instruction", "summary": "Ship on Fridays", "conflicts_with": "Thursdays"}},
    )
    saved = await local.remember("From now on, ship  on Fridays!")
    assert (saved.content, saved.type, saved.summary) == (
        "From now on, ship  on Fridays!",
        "instruction",
        "Ship on Fridays",
    )
    assert await contents(local) == [saved.content]


@pytest.mark.parametrize("order", [1, -1], ids=["event first", "fact first"])
async def test_when_an_event_and_a_fact_both_end_a_fact_neither_replaces_the_other(local, model, order):
    await one_by_one(local, said("Ana", "I live in Porto."))
    new = ["Ana moved to Lisbon.", "Ana lives in Lisbon."][::order]
    model.next("extract", {"memories": [{"lines": [1], "content": content} for content in new]})
    living = {"type": "fact", "subject": "Ana", "attribute": "location", "conflicts_with": "Porto"}
    labels(model, {"moved": {"type": "event", "conflicts_with": "Porto"}, "lives": living})
    await one_by_one(local, said("Ana", "I moved to Lisbon.", "2026-02-05"))
    assert await contents(local) == sorted(new)
    (old,) = await all_memories(local, "superseded")
    assert (await local.get(old.superseded_by)).content == "Ana lives in Lisbon."


async def test_a_conflict_with_a_replaced_memory_does_not_replace_the_current_one(local, model):
    await one_by_one(local, said("Ana", "I live in Porto."), said("Ana", "I live in Lisbon.", "2026-02-05"))
    finds(model, {"balcony": "The flat where Ana lives in Lisbon has a balcony."})
    labels(
        model, {"balcony": {"type": "fact", "subject": "Ana", "attribute": "flat", "conflicts_with": "Porto"}}
    )
    await one_by_one(local, said("Ana", "My flat in Lisbon has a balcony.", "2026-03-05"))
    assert "Porto" in model.asked("classify")[-1].text
    assert await contents(local, "superseded") == ["Ana: I live in Porto."]
