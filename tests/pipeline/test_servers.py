"""The model pipeline through a real Kafka worker, and through a real model server."""

import re
from contextlib import AsyncExitStack

import pytest

from backscroll import Client, Unavailable
from backscroll.client.kafka import KafkaTransport
from backscroll.inference.completions import Completions
from backscroll.settings import Settings
from infra.harness.model_server import ANY, PROMPTS, CutOff, Fault
from infra.harness.worker import Worker
from tests.support.conversation import contents, said


async def test_a_worker_rides_out_a_bad_model_replaces_a_fact_and_answers(
    kafka_url, opensearch_url, prefix, model
):
    model.next("extract", Fault(429, retry_after=0.1), Fault(503), Fault(None), CutOff())
    settings = Settings.load(url=kafka_url, prefix=prefix)
    with Worker(kafka_url, opensearch_url, prefix, env=model.environment) as worker:
        async with Client(KafkaTransport(settings)) as memory:
            team = memory.profile("team")
            for day, editor in (("2026-01-05", "Vim"), ("2026-02-05", "Helix")):
                receipt = await team.ingest(
                    [said("Ana", f"My favourite editor is {editor}.", day)], session_id=day
                )
                assert (receipt.pending, receipt.failed) == (0, 0)
            assert await contents(team, "superseded") == ["Ana: My favourite editor is Vim."]
            result = await team.recall("What is Ana's favourite editor?")
            assert (result.answer.endswith("is Helix."), result.notice) == (True, None)

            model.always(ANY, Fault(503))
            assert (await team.remember("Deploys are on Thursdays.")).status == "current"
            result = await team.recall("When are deploys?")
            assert "Thursdays" in result.answer
            assert "503" in result.notice
        assert worker.metric("backscroll_model_tokens_total", stage="verify") > 0
        assert "Helix" not in worker.log


async def test_ollama_takes_every_stages_request_and_holds_a_small_model_to_its_schema(ollama, local, model):
    """The model is too small to find a memory, so the script carries the pipeline from stage to stage."""
    # The script keeps nothing of Bo's last line, which leaves a value for the detail pass.
    lunch = [*(said("Bo", f"Lunch at {n}?") for n in range(7)), said("Bo", "Table 12!")]
    await local.ingest([*lunch, said("Ana", "I live in Porto.")])
    await local.summary(since="2026-01-05")
    await local.recall("Where does Ana live?", limit=2)
    url, name = ollama
    completions = Completions(Settings.load(llm_base_url=url, llm_max_tokens=48, llm_timeout=280))
    async with AsyncExitStack() as stack:
        stack.push_async_callback(completions.close)
        for prompt in PROMPTS:
            reply = await completions.create(name, prompt, model.asked(prompt.stage)[0].text)
            assert re.match(rf'\s*{{\s*"{next(iter(prompt.reply.model_fields))}":\s*\[', reply.text)


async def test_a_model_that_ollama_lacks_is_said_at_once(ollama, sqlite_backend):
    url, name = ollama
    async with sqlite_backend.connect(llm_base_url=url, llm_model=f"{name}-typo") as memory:
        with pytest.raises(Unavailable, match=f"a model named {name}-typo"):
            await memory.profile("team").ingest([said("Ana", "I live in Porto.")])
