"""What the model that answers is given to read, here with memories made by rule."""

import pytest

from backscroll import InvalidInput
from infra.harness.model_script import items
from tests.support.conversation import said

SMALL_TALK = [
    said(name, f"Good morning to all from {name}!", "2026-01-05T09:00Z") for name in ("Cy", "Di", "Ed")
]
HELP = [
    said("Ana", "How should I encrypt my laptop?", "2026-01-05T10:00Z"),
    said("Di", "Ed: the printer on floor two is jammed again", "2026-01-05T10:02Z"),
    said("Cy", "lol", "2026-01-05T10:02:30Z"),
    said("Bo", "Ana: luks.", "2026-01-05T10:03Z"),
]


@pytest.fixture
async def team(sqlite_backend, model):
    async with sqlite_backend.connect(**model.settings, extraction="rules") as memory:
        yield memory.profile("team")


def read(model):
    return items(model.asked("answer")[-1].text, "evidence")


async def test_with_extraction_by_rules_only_recall_calls_the_model(team, model):
    await team.ingest([said("Bo", "Deploys are on Thursdays.")])
    await team.remember("The staging port is 8443.")
    await team.consolidate()
    with pytest.raises(InvalidInput, match="BACKSCROLL_EXTRACTION"):
        await team.reextract()
    status = await team.status()
    assert (model.calls, status.memories, status.mode, status.extraction) == ([], 2, "model", "rules")
    assert (await team.recall("When are deploys?")).answer == "Deploys are on Thursdays."
    assert [call.stage for call in model.calls] == ["analyse", "answer"]


async def test_a_recall_can_be_told_to_make_no_call(team, model):
    await team.ingest([said("Bo", "Deploys are on Thursdays.")])
    result = await team.recall("When are deploys?", answer=False, use_model=False)
    assert (result.count, result.notice, model.calls) == (1, None, [])


async def test_a_reply_stands_under_its_question_and_filler_is_left_out(team, model):
    await team.ingest(SMALL_TALK + HELP)
    await team.recall("What was Ana told to encrypt her laptop with?")
    by_text = {item.text: item for item in read(model)}
    asked, reply = by_text["How should I encrypt my laptop?"], by_text["Ana: luks."]
    assert (reply.number, reply.notes) == (asked.number + 1, f'10:03 by "Bo", to {asked.number}')
    assert "lol" not in by_text


async def test_what_is_cited_is_among_the_candidates_however_few_are_asked_for(team, model):
    await team.ingest(SMALL_TALK + HELP)

    def cite_the_printer(call):
        numbers = [item.number for item in items(call.text, "evidence") if "printer" in item.text]
        return {"evidence": numbers, "answer": "Ask Di."}

    model.always("answer", cite_the_printer)
    result = await team.recall("How should Ana encrypt her laptop?", limit=1)
    (candidate,) = result.candidates
    assert (result.citations, result.count) == ([candidate.id], 1)
    assert "printer" in candidate.content


async def test_the_budget_is_filled_past_the_limit_and_without_repeats(team, model):
    kilns = [said("Bo", f"Kiln {n} is hot.", f"2026-01-{n:02}") for n in range(1, 21)]
    await team.ingest([*kilns, said("Bo", "Kiln 1 is hot.", "2026-02-01")])
    assert (await team.recall("Which kilns are hot?")).count == 10
    assert sorted(item.text for item in read(model)) == sorted(kiln["content"] for kiln in kilns)


@pytest.mark.parametrize("hiding", [{"authors": ["Ana", "Cy", "Di"]}, {"as_of": "2026-01-05T10:02Z"}])
async def test_an_exchange_holds_nothing_that_the_request_hides(team, model, hiding):
    await team.ingest(SMALL_TALK + HELP)
    await team.recall("How should Ana encrypt her laptop?", **hiding)
    assert not any("luks" in item.text for item in read(model))


async def test_a_memory_is_not_shown_beside_its_source(local, model):
    await local.ingest([said("Ana", "When do we deploy?"), said("Bo", "Deploys are on Thursdays.")])
    await local.recall("When are deploys?")
    assert sum("Thursdays" in item.text for item in read(model)) == 1
