import asyncio
import json
from contextlib import asynccontextmanager

import pytest
from pydantic import SecretStr

from backscroll import metrics
from backscroll.inference.chat import make_chat_model
from backscroll.inference.errors import BadReply, ModelDown, ModelMisconfigured, TooLong
from backscroll.pipeline.extract.full_pass import FULL_PASS
from backscroll.settings import Settings
from infra.harness.model_server import ANY, CutOff, Fault, Hold, ModelServer, Raw
from infra.harness.waiting import eventually

TEXT = '<transcript>\nAna (user): [1] "I live in Porto."\n</transcript>'
FOUND = {"memories": [{"lines": [1], "content": "Ana: I live in Porto."}]}


pytestmark = pytest.mark.usefixtures("instant_retries")


@asynccontextmanager
async def chat_with(model, llm_api_key="none", **overrides):
    chat = make_chat_model(Settings.load(**model.settings | overrides, llm_api_key=SecretStr(llm_api_key)))
    try:
        yield chat
    finally:
        await chat.close()


async def ask(model, **overrides):
    async with chat_with(model, **overrides) as chat:
        return (await chat.ask(FULL_PASS, TEXT)).model_dump()


def test_there_is_no_chat_model_unless_one_is_named():
    assert make_chat_model(Settings.load(llm_base_url="http://127.0.0.1:1/v1")) is None


async def test_a_request_carries_a_strict_schema_and_its_tokens_are_counted_by_stage(model):
    def counted():
        labels = {"stage": "extract", "kind": "prompt"}
        return metrics.REGISTRY.get_sample_value("backscroll_model_tokens_total", labels) or 0

    before = counted()
    assert await ask(model) == FOUND
    (call,) = model.calls
    schema = call.body["response_format"]["json_schema"]
    assert schema["strict"] and schema["schema"]["additionalProperties"] is False
    assert counted() - before == len(call.instructions + TEXT) // 4


@pytest.mark.parametrize(
    "fault", [Fault(500), Fault(503), Fault(429), Fault(None), Raw('{"error": {}}'), Raw("{")]
)
async def test_a_blip_is_ridden_out(model, fault):
    model.next("extract", fault, fault)
    assert await ask(model) == FOUND


@pytest.mark.parametrize("fault", [Fault(500), Fault(502), Fault(429), Fault(None)])
async def test_an_outage_is_not_blamed_on_the_input(model, fault):
    model.always(ANY, fault)
    with pytest.raises(ModelDown):
        await ask(model)


async def test_a_server_that_hangs_is_an_outage(model):
    model.always(ANY, Hold())
    with pytest.raises(ModelDown, match="did not answer in time"):
        await ask(model, llm_timeout=0.1)


async def test_a_server_that_is_not_running_is_an_outage_that_names_the_address():
    with ModelServer() as gone:
        pass
    with pytest.raises(ModelDown, match=f"127.0.0.1:{gone.port}"):
        await ask(gone)


async def test_a_request_that_alone_crashes_the_server_is_blamed_for_it(model):
    model.always("extract", Fault(500))
    with pytest.raises(TooLong):
        await ask(model)


@pytest.mark.parametrize("header", [120, "Fri, 01 Jan 2100 00:00:00 GMT"])
async def test_a_long_retry_after_holds_back_every_background_call(model, header):
    model.next("extract", Fault(429, retry_after=header))
    async with chat_with(model) as chat:
        for _ in range(2):
            with pytest.raises(ModelDown) as raised:
                await chat.ask(FULL_PASS, TEXT)
            assert raised.value.retry_after > 100
    assert len(model.calls) == 1


async def test_a_rate_limit_is_waited_out_without_giving_up_the_call(model):
    model.next("extract", *[Fault(429, retry_after=0.01)] * 5)
    assert await ask(model) == FOUND


@pytest.mark.parametrize(
    "rejected",
    [{"json_schema"}, {"json_schema", "json_object"}, {"temperature"}, {"max_tokens", "temperature"}],
    ids=lambda names: "+".join(sorted(names)),
)
async def test_what_a_server_rejects_is_left_out_and_not_tried_again(model, rejected):
    model.rejected = rejected
    async with chat_with(model) as chat:
        assert (await chat.ask(FULL_PASS, TEXT)).model_dump() == FOUND
        await chat.ask(FULL_PASS, TEXT)
    assert len(model.calls) == len(rejected) + 2
    assert ("max_completion_tokens" in model.calls[-1].body) == ("max_tokens" in rejected)


async def test_one_filtered_input_does_not_cost_later_calls_their_schema(model):
    model.always("extract", Fault(400, "content_filter: I live in Porto"))
    async with chat_with(model) as chat:
        with pytest.raises(BadReply) as raised:
            await chat.ask(FULL_PASS, TEXT)
        model.behave()
        await chat.ask(FULL_PASS, TEXT)
    assert "Porto" not in str(raised.value)
    assert model.calls[-1].body["response_format"]["type"] == "json_schema"


async def test_room_for_the_reply_is_given_up_when_the_context_has_none(model):
    refusal = Fault(
        400, "maximum context length is 4096 tokens (900 in the messages, 8192 in the completion)"
    )
    model.always("extract", lambda call: refusal if "max_tokens" in call.body else None)
    assert await ask(model) == FOUND


async def test_a_context_that_is_too_small_asks_for_less_input_at_once(model):
    model.context_characters = 100
    with pytest.raises(TooLong):
        await ask(model)
    assert len(model.calls) == 1


async def test_a_prompt_that_the_server_silently_cut_is_not_trusted(model):
    choice = {"message": {"content": '{"memories": []}'}, "finish_reason": "stop"}
    model.always("extract", Raw(json.dumps({"choices": [choice], "usage": {"prompt_tokens": 2048}})))
    async with chat_with(model) as chat:
        with pytest.raises(TooLong, match="2048 tokens"):
            await chat.ask(FULL_PASS, "word " * 4000)


async def test_an_unusable_reply_is_asked_for_once_more_in_other_words(model):
    model.next("extract", "Sure! Here you go.")
    assert await ask(model) == FOUND
    assert model.calls[0].text != model.calls[1].text


async def test_reasoning_that_was_cut_off_is_not_mistaken_for_a_reply(model):
    model.always("extract", CutOff('If there is nothing I should say {"memories": []}, but line 1'))
    with pytest.raises(TooLong):
        await ask(model)


@pytest.mark.parametrize(
    ("overrides", "named"),
    [
        ({"llm_api_key": "sk-wrong-key"}, "BACKSCROLL_LLM_API_KEY"),
        ({"llm_api_key": "sk-wrong-key é"}, "BACKSCROLL_LLM_API_KEY"),
        ({"llm_model": "scriptde"}, "scriptde"),
        ({"llm_answer_model": "larger"}, "larger"),
        ({"llm_base_url": "127.0.0.1:11434"}, "BACKSCROLL_LLM_BASE_URL"),
    ],
)
async def test_a_wrong_setting_is_named_at_once_and_the_key_is_not(model, overrides, named):
    model.key = "sk-right-key"
    async with chat_with(model, **{"llm_api_key": model.key, **overrides}) as chat:
        with pytest.raises(ModelMisconfigured, match=named) as raised:
            await chat.check()
    assert "sk-" not in str(raised.value)
    assert len(model.calls) <= 2


async def test_an_address_that_is_not_the_api_is_a_wrong_setting(model):
    with pytest.raises(ModelMisconfigured, match="/v1"):
        await ask(model, llm_base_url=model.url.removesuffix("/v1"))
    model.always(ANY, Raw("<html>Welcome</html>", "text/html"))
    with pytest.raises(ModelMisconfigured, match="/v1"):
        await ask(model)


async def test_calls_in_flight_are_bounded_and_a_waiting_caller_is_not_queued_behind_them(model):
    hold = Hold()
    model.next("extract", hold, hold)
    async with chat_with(model, llm_concurrency=2) as chat:
        backlog = asyncio.gather(*(chat.ask(FULL_PASS, TEXT) for _ in range(6)))
        await eventually(lambda: model.in_flight == 2)
        assert (await chat.ask_now(FULL_PASS, TEXT)).model_dump() == FOUND
        assert len(model.calls) == 3
        hold.release()
        assert len(await backlog) == 6
    assert model.most_in_flight == 3
