import asyncio

from infra.harness.model_server import Hold, ModelServer
from infra.harness.proxy import Proxy
from infra.harness.waiting import eventually
from infra.harness.wire import Wire
from infra.harness.worker import Worker

BACKLOG = 3000


def messages(start, stop):
    return [{"author": "Ana", "content": f"I like w{number}."} for number in range(start, stop)]


async def test_sigterm_finishes_the_batch_in_flight_and_leaves_the_backlog_and_the_models_work(
    kafka_url, opensearch_url, opensearch_backend, prefix
):
    writing, stopping = asyncio.Event(), asyncio.Event()

    async def hold_writes(exchange):
        if b"I like w1." in exchange.body:
            writing.set()
            await stopping.wait()
        return await proxy.forward(exchange)

    with ModelServer() as model:
        async with Proxy(opensearch_url) as proxy:
            proxy.intercept = hold_writes
            model.always("extract", Hold())
            worker, wire = (
                Worker(kafka_url, proxy.url, prefix, env=model.environment),
                Wire(kafka_url, prefix),
            )
            await asyncio.to_thread(worker.start)
            try:
                wire.send("messages", "team", *messages(0, 1), {"op": "flush"}, partition=0)
                await eventually(lambda: model.asked("extract"))
                wire.send("messages", "team", *messages(1, 2), partition=0)
                await writing.wait()
                wire.send("messages", "team", *messages(2, BACKLOG), partition=0)

                worker.process.terminate()
                await eventually(lambda: "Stopping" in worker.log)
                stopping.set()
                assert await asyncio.to_thread(worker.wait) == 0
            finally:
                worker.kill()

    assert wire.committed("ingest", "messages", 0) == 3
    async with opensearch_backend.connect() as memory:
        status = await memory.profile("team").flush()
    assert (status.messages, status.memories, status.pending, status.failed) == (2, 2, 0, 0)
