"""Recall over Kafka, beside the same recall called straight on OpenSearch."""

import statistics
from collections.abc import AsyncIterator

from backscroll import Client
from backscroll.client.embedded import EmbeddedTransport
from backscroll.store.opensearch import OpenSearchStore
from benchmarks.speed.bench import Bench, fill, recall_times
from benchmarks.speed.deployment import deployed
from benchmarks.speed.figures import Figure

EXAMS = 2


async def measure(bench: Bench) -> AsyncIterator[Figure]:
    exams = bench.locomo()[:EXAMS]
    async with deployed(bench) as deployment:
        await fill(deployment.client, {exam.name: exam.messages for exam in exams})
        settings = deployment.settings
        async with Client(EmbeddedTransport(settings, OpenSearchStore(settings))) as straight:
            # In turns, so that both find the server equally warm.
            clients = deployment.client, straight
            times = await recall_times(
                [(client.profile(e.name), q.text) for e in exams for q in e.questions for client in clients]
            )
    over_kafka, direct = statistics.median(times[::2]), statistics.median(times[1::2])
    yield Figure(f"Recall p50 of {len(times) // 2} over Kafka", "ms", over_kafka, direct, at_most=1.5)
