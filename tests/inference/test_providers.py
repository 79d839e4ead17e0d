"""What hosted and local servers really send back, replayed to the real client."""

import json

import pytest

from backscroll import InvalidInput
from backscroll.inference.errors import BadReply, ModelMisconfigured
from backscroll.pipeline.extract.full_pass import FULL_PASS
from backscroll.settings import Settings
from infra.harness.model_server import ANY, Fault, Raw
from tests.inference.test_chat import FOUND, TEXT, ask, chat_with

pytestmark = pytest.mark.usefixtures("instant_retries")


def completion(content, finish_reason="stop"):
    return Raw(json.dumps({"choices": [{"message": {"content": content}, "finish_reason": finish_reason}]}))


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (413, "Request too large for model on tokens per minute (TPM): Limit 6000, Requested 9100"),
        (400, "max_tokens=8192 cannot be greater than max_model_len=max_total_tokens=4096"),
        (
            400,
            "This model's maximum context length is 4096 tokens. However, you requested 8192 output tokens",
        ),
    ],
)
async def test_less_room_is_reserved_for_the_reply_where_the_server_counts_it(model, status, words):
    model.always(ANY, lambda call: Fault(status, words) if call.body["max_tokens"] > 3000 else None)
    async with chat_with(model) as chat:
        assert (await chat.ask(FULL_PASS, TEXT)).model_dump() == FOUND
        await chat.ask(FULL_PASS, TEXT)
    assert [call.body["max_tokens"] for call in model.calls] == [8192, 4096, 2048, 2048]


@pytest.mark.parametrize("content", [FOUND, FOUND["memories"], [{"type": "text", "text": json.dumps(FOUND)}]])
async def test_a_reply_that_the_server_has_already_parsed_is_used(model, content):
    model.always(ANY, completion(content))
    assert (await ask(model), len(model.calls)) == (FOUND, 1)


async def test_one_bad_generation_is_asked_for_again_with_its_schema(model):
    model.next(
        "extract", Fault(400, "json_validate_failed. failed_generation: my invalid api key is too long")
    )
    assert await ask(model) == FOUND
    assert [call.body["response_format"]["type"] for call in model.calls] == ["json_schema"] * 2


async def test_an_unexplained_rejection_costs_later_calls_their_schema_only_if_it_keeps_coming(model):
    def has_schema(call):
        return call.body["response_format"]["type"] == "json_schema"

    model.always(ANY, lambda call: Fault(400) if has_schema(call) else None)
    async with chat_with(model) as chat:
        for _ in range(4):
            await chat.ask(FULL_PASS, TEXT)
    assert list(map(has_schema, model.calls)) == [True, False] * 3 + [False]


@pytest.mark.parametrize(
    ("reply", "error", "cause"),
    [
        (Fault(400, "content_filter: the response was filtered"), BadReply, "content filter"),
        (completion(None, "content_filter"), BadReply, "content filter"),
        (Fault(400, "Your credit balance is too low to access the API"), ModelMisconfigured, "out of credit"),
    ],
)
async def test_a_refusal_that_no_wording_avoids_is_sent_once_and_named(model, reply, error, cause):
    model.always(ANY, reply)
    with pytest.raises(error, match=cause):
        await ask(model)
    assert len(model.calls) == 1


async def test_the_extra_body_adds_replaces_and_removes_parameters(model, monkeypatch):
    extra = {"temperature": 0.6, "reasoning_effort": "none", "max_tokens": None}
    monkeypatch.setenv("BACKSCROLL_LLM_EXTRA_BODY", json.dumps(extra))
    assert await ask(model) == FOUND
    assert {name: model.calls[0].body.get(name) for name in extra} == extra


@pytest.mark.parametrize("value", ["{temperature: 1}", "[1]", '{"stream": true}'])
def test_an_extra_body_that_cannot_be_used_is_named(monkeypatch, value):
    monkeypatch.setenv("BACKSCROLL_LLM_EXTRA_BODY", value)
    with pytest.raises(InvalidInput, match="BACKSCROLL_LLM_EXTRA_BODY"):
        Settings.load()
