"""The model pipeline through a real Kafka worker, and through a real model server."""

from backscroll import Client
from backscroll.client.kafka import KafkaTransport
from backscroll.settings import Settings
from tests.support.conversation import contents, said
from tests.support.model_server import ANY, CutOff, Fault
from tests.support.worker import Worker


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
            assert (result.answer, result.notice) == ("Ana: My favourite editor is Helix.", None)

            model.always(ANY, Fault(503))
            assert (await team.remember("Deploys are on Thursdays.")).status == "current"
            result = await team.recall("When are deploys?")
            assert "Thursdays" in result.answer
            assert "503" in result.notice
        assert worker.metric("backscroll_model_tokens_total", stage="verify") > 0
        assert "Helix" not in worker.log
