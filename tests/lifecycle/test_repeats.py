"""Words that are said again, and messages that are sent again."""

import pytest

from backscroll.client import batches
from tests.support.conversation import all_memories, contents, said

TOWNS = ["I live in Leeds.", "I live in York.", "I live in Leeds."]


def moves(year):
    return [said("Ana", text, year and f"{year}-0{n}-01") for n, text in enumerate(TOWNS, 1)]


@pytest.mark.parametrize("year", [2025, None])
@pytest.mark.parametrize("batch", [2, 1000])
async def test_words_said_again_in_one_call_are_a_message_of_their_own(client, monkeypatch, year, batch):
    monkeypatch.setattr(batches, "BATCH_MESSAGES", batch)
    team = client.profile("team")
    assert (await team.ingest(moves(year)[:1], "s")).accepted == 1
    assert (await team.ingest(moves(year), "s")).accepted == 2
    for again in (moves(year), moves(2026), moves(None), moves(year)[2:]):
        assert (await team.ingest(again, "s")).accepted == 0
    assert await contents(team) == [TOWNS[0]]


async def test_a_record_is_numbered_like_a_call_and_a_copy_within_it_is_a_duplicate(sqlite_rig):
    team = sqlite_rig.profile()
    await team.say(*moves(2025), *moves(2025), *[said("Bo", "I like chess.", None)] * 2)
    assert (await team.read("status")).messages == 4


@pytest.mark.parametrize("erase", ["forget", "delete"])
async def test_a_repeat_does_not_bring_back_what_was_forgotten_or_deleted(client, erase):
    team = client.profile("team")
    await team.ingest(moves(2025)[:1], "s")
    await getattr(team, erase)((await all_memories(team))[0].id)
    await team.ingest(moves(2025), "s")
    assert TOWNS[0] not in await contents(team)


@pytest.mark.parametrize("op", ["deleteSession", "deleteProfile"])
async def test_a_copy_sent_after_a_deletion_is_kept_though_it_is_applied_first(rig, op):
    team = rig.profile()
    kept, erased = said("Ana", "I like chess.", id="1"), said("Ana", "I like zebras.", id="2")
    await team.say(kept, erased)
    await team.write("forget", id=await team.id_of("chess"))
    deletion = team.accept(op, **({"session_id": "s"} if op == "deleteSession" else {}))
    await team.say(kept)
    await team.apply(deletion)
    await team.catch_up()

    assert await team.outline() == [("I like chess.", "current", 1)]
    assert await team.places_of("zebras") == []
    assert (await team.read("status")).exists
