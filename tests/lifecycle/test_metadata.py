"""`replyTo`, `metadata` and `authorId`, from a message to its memories' sources."""

from backscroll import Message
from tests.lifecycle.sample import exported
from tests.support.conversation import all_memories, said

LABELS = {"plan": "pro", "seats": 3, "share": 0.5, "paid": True, "teams": ["red", "blue"]}


def vim(**fields):
    return said("Ana", "My favourite editor is Vim.", "2026-01-05", "1", **fields)


async def sources(profile):
    return [source for memory in await all_memories(profile) for source in memory.sources]


async def test_sources_bear_the_author_id_and_metadata_through_an_export_too(memory):
    team, copy = memory.profile("team"), memory.profile("copy")
    await team.ingest([vim(authorId="U1", replyTo=7, metadata=LABELS)], "general")
    await team.remember("Always tag before deploying.", author_id="U1", metadata=LABELS)
    await copy.restore(await exported(team))
    for profile in (team, copy):
        assert [(s.author_id, s.metadata) for s in await sources(profile)] == [("U1", LABELS)] * 2
        assert (await profile.recall("Ana's editor")).candidates[0].sources[0].metadata == LABELS
        assert [r["replyTo"] for r in await exported(profile) if r["kind"] == "message"] == ["7", None]


async def test_what_does_not_fit_is_dropped_and_counted_and_the_message_is_stored(team):
    misfits = {"nested": {}, "mixed": ["a", 1], "nan": float("nan"), "huge": 2**70, "long": "x" * 5000, "": 1}
    many = {f"key{n}": n for n in range(17)}
    messages = [vim(replyTo={"id": 1}, metadata=misfits | many), Message(content="Hello", metadata="pro")]
    receipt = await team.ingest(messages, "general")
    assert (receipt.accepted, receipt.dropped) == (2, len(misfits) + 3)
    assert list((await sources(team))[0].metadata) == list(many)[:16]


async def test_a_newer_version_replaces_metadata_and_a_repeat_or_an_edit_does_not(team):
    first, second = vim(metadata={"paid": 1}), vim(metadata={"paid": True}, editedAt="2026-01-06")
    await team.ingest([first], "general")
    assert (await team.ingest([vim(metadata=LABELS, replyTo="0")], "general")).duplicates == 1
    await team.ingest([second, first], "general")
    assert (await sources(team))[0].metadata["paid"] is True
    await team.edit_message("general", "1", "My favourite editor is Zed.")
    assert [source.metadata for source in await sources(team)] == [{"paid": True}]


async def test_credentials_in_metadata_are_masked(team):
    given = {"password": "hunter2", "notes": ["use ghp_" + "a1" * 12], "plan": "pro"}
    await team.ingest([vim(metadata=given)], "general")
    masked = {"password": "[secret]", "notes": ["use [secret]"], "plan": "pro"}
    assert (await sources(team))[0].metadata == masked
