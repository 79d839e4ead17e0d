"""One statement that ends several memories, and plans that their date ends."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.pipeline.scripting import finds, labels
from tests.support.conversation import all_memories, contents, said

SEARCH = [
    "The team needs an office.",
    "The team is viewing office premises.",
    "The team is hunting for an office lease.",
]
OPENED = "The team opened the office."


@pytest.fixture
async def searching(team, model):
    finds(model, {sentence: sentence for sentence in [*SEARCH, OPENED]})
    wants = {
        words: {"type": "fact", "subject": "team", "attribute": words}
        for words in ("needs", "premises", "lease")
    }
    labels(model, wants | {"opened": {"type": "event", "conflicts_with": list(wants)}})
    await team.ingest([said("Ana", sentence) for sentence in SEARCH], "search")
    return team


async def test_one_statement_ends_several_until_it_is_deleted(searching, memory):
    await searching.ingest([said("Bo", OPENED, "2026-03-05", "9")], "news")
    copy = memory.profile("copy")
    await copy.restore([record async for record in searching.export()])
    for profile in (searching, copy):
        (current,) = await all_memories(profile, "current")
        ended = await all_memories(profile, "superseded")
        assert (current.content, len(await all_memories(profile))) == (OPENED, 4)
        assert [(m.superseded_by, m.valid_to) for m in ended] == [(current.id, current.valid_from)] * 3
        assert "lease" not in await profile.summary()

    await searching.delete_session("news")
    assert await contents(searching) == sorted(SEARCH)
    assert "opened" not in str([record async for record in searching.export()])


async def test_a_remembered_statement_ends_several_too(searching):
    saved = await searching.remember(OPENED)
    assert [memory.id for memory in await all_memories(searching, "current")] == [saved.id]


async def test_a_plan_expires_once_its_date_has_passed(team, model):
    soon = (datetime.now(UTC) + timedelta(days=2)).date()
    past, coming, vague = (
        "The team meets on 2026-03-03.",
        f"The audit is on {soon}.",
        "Ana will sail (said on 2026-01-05).",
    )
    finds(model, {"meet": past, "audit": coming, "sail": vague})
    labels(model, {"": {"type": "plan"}})
    await team.ingest([said("Ana", f"We will meet on 3 March. The audit is on {soon}. I will sail one day.")])

    assert await contents(team) == sorted([coming, vague])
    assert [(m.type, m.content) for m in await all_memories(team, "expired")] == [("fact", past)]
    assert (await team.status()).memories == 2
    assert past not in await team.summary()
    for today, status in (("2026-03-03", "current"), ("2026-06-01", "expired")):
        found = await team.recall("When does the team meet?", answer=False, reference_date=today)
        assert [c.status for c in found.candidates if c.content == past] == [status]
