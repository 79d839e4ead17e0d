"""A chain, to a reader who may see only some sessions."""

from contextlib import suppress

import pytest

from backscroll import NotFound
from tests.support.conversation import said


@pytest.fixture(autouse=True, params=["one document", "pages"])
def layout(request):
    if request.param == "pages":
        request.getfixturevalue("tiny_pages")


async def editors(rig, *choices):
    profile = rig.profile()
    for day, (session, editor) in enumerate(choices, 1):
        message = said("Ana", f"My favourite editor is {editor}.", f"2026-01-{day:02}", str(day))
        await profile.say(message, session=session)
    stored, seen = await profile.memories(), {}
    for memory in stored:
        with suppress(NotFound):
            seen[memory.id] = await profile.read("get", id=memory.id, where={"sessions": ["open"]})
    return stored, seen


async def test_what_a_hidden_message_replaced_is_current(sqlite_rig):
    (vim, _), seen = await editors(sqlite_rig, ("open", "Vim"), ("private", "Helix"))
    assert [(m.id, m.status, m.superseded_by, m.valid_to) for m in seen.values()] == [
        (vim.id, "current", None, None)
    ]


async def test_a_memory_begins_with_its_first_visible_statement(sqlite_rig):
    (vim,), seen = await editors(sqlite_rig, ("private", "Vim"), ("open", "Vim"))
    assert [(source.session_id, source.timestamp.day) for source in seen[vim.id].sources] == [("open", 2)]
    assert seen[vim.id].valid_from.day == 2


async def test_versions_that_only_a_hidden_one_parts_are_one_memory(sqlite_rig):
    (first, _, again), seen = await editors(
        sqlite_rig, ("open", "Vim"), ("private", "Helix"), ("open", "Vim")
    )
    assert seen == {first.id: seen[first.id], again.id: seen[first.id]}
    assert (seen[first.id].id, seen[first.id].status, len(seen[first.id].sources)) == (first.id, "current", 2)
