"""What it costs to hand records to a Faust agent that does nothing: through our consumer, and Faust's own."""

import asyncio
import tempfile
import time
from collections.abc import AsyncIterator, Callable

import faust

from backscroll.agents.runtime.app import App
from backscroll.kafka.connection import Cluster
from backscroll.kafka.topics import Topics
from benchmarks.speed.bench import Bench
from benchmarks.speed.deployment import deployed, one_a_record
from benchmarks.speed.figures import Figure

MESSAGES = 100_000


async def measure(bench: Bench) -> AsyncIterator[Figure]:
    records = one_a_record("irc", bench.irc_opening(MESSAGES))
    async with deployed(bench) as deployment:
        # No worker reads this topic.
        settings, topic = deployment.settings, Topics(deployment.settings.prefix).input_replies[0]
        await deployment.produce(records, topic)

        def ours(count: Callable[[int], None]) -> faust.App:
            app = App("ours", settings, cluster)

            @app.agent_of(app.batches_of(topic))
            async def batches(stream):
                async for batch in stream:
                    count(len(batch.ack()))

            return app

        def stock(count: Callable[[int], None]) -> faust.App:
            options = {"web_enabled": False, "topic_allow_declare": False, "topic_disable_leader": True}
            app = faust.App(f"{settings.prefix}.stock", broker=settings.url, datadir=folder, **options)

            @app.agent(app.topic(topic, key_serializer="raw", value_serializer="raw"))
            async def singly(stream):
                async for _ in stream:
                    count(1)

            return app

        cluster = await Cluster.reach(settings)
        with tempfile.TemporaryDirectory() as folder:
            costs = [await _microseconds_each(declare, len(records)) for declare in (stock, ours)]
    yield Figure("CPU for a record through Faust's consumer, beside ours", "µs", *costs)


async def _microseconds_each(declare: Callable[[Callable[[int], None]], faust.App], total: int) -> float:
    """This process's CPU time, from the app's start to the last record."""
    seen, done = 0, asyncio.Event()

    def count(records: int) -> None:
        nonlocal seen
        if (seen := seen + records) == total:
            done.set()

    app = declare(count)
    started = time.process_time()
    await app.start()
    try:
        await done.wait()
        return 1e6 * (time.process_time() - started) / total
    finally:
        await app.stop()
