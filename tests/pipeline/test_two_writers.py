"""One line of versions, though two writers file a topic at once, or only one of them has a model."""

import pytest

from backscroll.lifecycle.recover import pending_chunks
from backscroll.pipeline.emit import emit_memories
from backscroll.pipeline.extract.chunks import extract_chunks
from tests.lifecycle.stepping import rigged
from tests.pipeline.scripting import finds, labels
from tests.pipeline.test_versions import HELIX, SOLD, VIM
from tests.support.conversation import all_memories, contents, said

NANO = said("Ana", "My favourite editor is Nano.", "2026-03-05", "3")


async def at_once(backend, model, first, second):
    """One is filed whole while the model is classifying the other."""
    async with rigged(backend, **model.settings) as rig:
        profile, extractor = rig.profile(), rig.engine.services.extractor
        await profile.write("ingest", messages=[first], session_id="one")
        await profile.write("ingest", messages=[second], session_id="other")
        await profile.window()
        (one, other), _ = await pending_chunks(profile.context)
        classify = extractor.classify

        async def overtaken(context, extracted):
            extractor.classify = classify
            statements = await classify(context, extracted)
            await extract_chunks(context, extractor, [other], emit_memories)
            return statements

        extractor.classify = overtaken
        await extract_chunks(profile.context, extractor, [one], emit_memories)
        await profile.catch_up()
        return [memory.status for memory in await profile.memories()]


async def test_of_two_first_statements_at_once_one_is_current(backend, model):
    assert await at_once(backend, model, HELIX, VIM) == ["superseded", "current"]


async def test_two_at_once_that_only_share_a_key_both_stay_current(lagging_backend, model):
    sentences = ("Ana is head chef at Tasca.", "Ana manages Tasca's bookings.")
    finds(model, {sentence: sentence for sentence in sentences})
    labels(model, {"": {"type": "fact", "subject": "Ana", "attribute": "about"}})
    first, second = (said("Ana", sentence) for sentence in sentences)
    assert await at_once(lagging_backend, model, first, second) == ["current", "current"]


@pytest.mark.parametrize("attribute", ["favourite editor", "preferred tool"])
async def test_a_process_with_no_model_restates_and_replaces_what_a_model_filed(backend, model, attribute):
    labels(model, {"Vim": {"attribute": attribute}})
    async with backend.connect(**model.settings) as client:
        await client.profile("team").ingest([VIM])
    async with backend.connect() as client:
        team = client.profile("team")
        await team.ingest([VIM | {"timestamp": "2026-01-20", "externalId": "again"}])
        assert [len(memory.sources) for memory in await all_memories(team)] == [2]
        await team.ingest([HELIX])
        assert await contents(team) == [HELIX["content"]]
        await team.remember(NANO["content"], author="Ana")
        assert await contents(team) == [NANO["content"]]


async def test_the_rules_never_replace_the_event_that_ended_a_fact(sqlite_backend, model):
    finds(model, {"Vim": "Ana's favourite editor is Vim.", "sold": "Ana gave up on editors."})
    editor = {"type": "fact", "subject": "Ana", "attribute": "favourite editor"}
    labels(model, {"Vim": editor, "gave up": {"type": "event", "conflicts_with": "Vim"}})
    async with sqlite_backend.connect(**model.settings) as client:
        await client.profile("team").ingest([VIM, SOLD])
    async with sqlite_backend.connect() as client:
        team = client.profile("team")
        for editor in ("Helix", "Nano"):
            await team.remember(f"My favourite editor is {editor}.", author="Ana")
        assert await contents(team) == ["Ana gave up on editors.", NANO["content"]]
