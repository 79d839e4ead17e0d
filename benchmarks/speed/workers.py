"""Two workers beside one, with a model that takes a second over each call."""

import asyncio
from collections.abc import AsyncIterator

from benchmarks.speed.bench import Bench, Profiles, fill
from benchmarks.speed.deployment import Deployment, deployed
from benchmarks.speed.figures import Figure, seconds
from infra.harness.model_server import ANY, Hold, ModelServer
from infra.harness.waiting import eventually

PROFILES = 160
MESSAGES_EACH = 8
CALL_SECONDS = 1
# With more calls at once, the work around them needs more cores than a small machine has.
CONCURRENCIES = (4, 8)


async def measure(bench: Bench) -> AsyncIterator[Figure]:
    messages = [message for exam in bench.locomo() for message in exam.messages]
    profiles = {f"p{n}": messages[n * MESSAGES_EACH :][:MESSAGES_EACH] for n in range(bench.size(PROFILES))}
    for calls in CONCURRENCIES:
        rates = [await _rate(bench, profiles, workers, calls) for workers in (2, 1)]
        yield Figure(
            f"Two workers, {len(profiles)} profiles, {calls} calls each", "msg/s", *rates, at_least=1.7
        )


async def _rate(bench: Bench, profiles: Profiles, workers: int, calls: int) -> float:
    with ModelServer() as model:
        model.always(ANY, Hold(CALL_SECONDS))
        settings = {"BACKSCROLL_WINDOW_IDLE_SECONDS": "0.1", "BACKSCROLL_LLM_CONCURRENCY": str(calls)}
        async with deployed(bench, [None] * workers, model.environment | settings) as deployment:
            await _balanced(deployment)
            return sum(map(len, profiles.values())) / await seconds(fill(deployment.client, profiles))


async def _balanced(deployment: Deployment) -> None:
    """The first worker is ready before it has heard of the second."""
    share = deployment.settings.kafka_partitions // len(deployment.workers)
    line = f"ingest gave this worker {2 * share} partitions"
    await eventually(lambda: all(line in worker.log for worker in deployment.workers))
    for worker in deployment.workers:
        await asyncio.to_thread(worker.wait_until_ready)
