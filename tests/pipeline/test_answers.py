"""Recall with a model."""

import pytest

from backscroll.inference.prompt import tokens
from backscroll.recall.answer.synthesis import LENGTHS
from infra.harness.model_script import items, rows
from infra.harness.model_server import ANY, Fault, Hold
from tests.support.conversation import said

CONVERSATION = [
    said("Bo", "Deploys are on Thursdays.", "2026-03-02"),
    said("Chen", "I renewed the certificate today.", "2026-03-19"),
    said("Ana", "We shipped billing 2.0 yesterday. Deploys are on Tuesdays.", "2026-04-15"),
]


@pytest.fixture
async def filled(local, model):
    await local.ingest(CONVERSATION)
    model.calls.clear()
    return local


async def test_a_recall_is_two_calls_and_its_answer_cites_candidates(filled, model):
    result = await filled.recall("Which day are deploys on?", response_length="short")
    assert [call.stage for call in model.calls] == ["analyse", "answer"]
    (cited,) = [candidate for candidate in result.candidates if candidate.id in result.citations]
    assert ("Tuesdays" in cited.content, cited.relevant, result.notice) == (True, True, None)
    assert "Tuesdays" in result.answer
    assert LENGTHS["short"] in model.calls[1].text
    notes = {item.text: item.notes for item in items(model.calls[1].text, "evidence")}
    assert "replaced on 2026-04-15" in notes["Bo: Deploys are on Thursdays."]


async def test_keys_synonyms_and_the_hypothetical_answer_each_find_what_the_question_does_not(filled, model):
    (deploys,) = (await filled.list(type="fact")).memories
    analysis = {
        "topic_keys": [deploys.topic.upper()],
        "terms": ["deploys"],
        "hypothetical_answer": "Deploys are on Mondays.",
    }
    model.next("analyse", analysis | {"dates": [{"first": "soon", "last": "later"}]})
    result = await filled.recall("Rollout cadence?", answer=False)
    assert result.candidates[0].id == deploys.id
    assert {"topic", "text", "hyde"} <= result.candidates[0].channels.keys()
    assert (result.answer, [call.stage for call in model.calls]) == ("", ["analyse"])


async def test_durations_order_and_how_long_ago_are_computed_for_the_model(filled, model):
    await filled.recall(
        "How long after the certificate was renewed did billing ship?", reference_date="2026-04-21"
    )
    facts = rows(model.calls[1].text, "computed")
    assert "Between 2026-03-19 and 2026-04-14: 26 days (3 weeks 5 days)" in facts
    dates = {fact[:10]: fact for fact in facts if " is " in fact}
    assert list(dates) == sorted(dates)
    assert dates["2026-04-14"].startswith("2026-04-14 is 7 days (1 week) ago: named in line")
    assert "billing" in dates["2026-04-14"]


async def test_nothing_is_computed_for_a_question_that_only_asks_when(filled, model):
    await filled.recall("When did billing ship?")
    assert "<computed>" not in model.calls[1].text


async def test_evidence_keeps_to_the_token_budget_and_to_the_sentences_that_matter(sqlite_backend, model):
    padding = "Is it raining over there? " * 12
    messages = [said("Bo", f"{padding} Is kiln {n} the hot one? {padding}") for n in range(10)]
    async with sqlite_backend.connect(
        **model.settings, answer_tokens=400, llm_answer_model="scripted-large"
    ) as memory:
        await memory.profile("team").ingest(messages)
        await memory.profile("team").recall("Which kiln is hot?")
    (call,) = model.asked("answer")
    evidence = rows(call.text, "evidence")
    assert len(evidence) > 2
    assert sum(map(tokens, evidence)) <= 400
    assert all("kiln" in item.text and item.text.endswith("?") for item in items(call.text, "evidence"))
    assert {c.stage for c in model.calls if c.body["model"] == "scripted-large"} == {"answer"}


async def test_an_answer_that_rests_on_nothing_is_empty(filled, model):
    model.next("answer", {"evidence": [], "answer": "Probably a Fiat."})
    result = await filled.recall("What car does Ana drive to deploys?")
    assert (result.answer, result.citations, result.notice) == ("", [], None)


async def test_with_no_evidence_no_answer_is_asked_for(local, model):
    assert (await local.recall("When do we deploy?")).answer == ""
    assert not model.asked("answer")


@pytest.mark.parametrize(
    ("stage", "fault", "missed"),
    [
        (ANY, Fault(503), "the search or the answer"),
        (ANY, Fault(401), "BACKSCROLL_LLM_API_KEY"),
        (ANY, "Well…", "the search or the answer"),
        ("answer", Fault(429), "for the answer"),
        ("answer", {"evidence": [99], "answer": "On Sundays."}, "does not exist"),
    ],
)
async def test_recall_does_without_a_model_that_fails_and_says_so(filled, model, stage, fault, missed):
    model.always(stage, fault)
    result = await filled.recall("When are deploys?")
    assert "Tuesdays" in result.answer
    assert result.answer.startswith("“")
    assert missed in result.notice
    assert len(model.calls) <= 2


async def test_a_model_that_hangs_costs_no_more_than_the_deadline(filled, sqlite_backend, model):
    model.always(ANY, Hold())
    async with sqlite_backend.connect(**model.settings, recall_timeout=0.5) as memory:
        result = await memory.profile("team").recall("When are deploys?")
    assert "Tuesdays" in result.answer
    assert "BACKSCROLL_RECALL_TIMEOUT" in result.notice


async def test_a_quoted_answer_says_how_long_ago(filled, model):
    model.always(ANY, Fault(503))
    result = await filled.recall("How long ago did we ship billing 2.0?", reference_date="2026-05-14")
    assert result.answer.endswith("2026-04-14 is 30 days (4 weeks 2 days, or 1 month) ago.")
