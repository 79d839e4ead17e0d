"""Two workers beside one, with a model that takes a second over each call."""

import asyncio
from collections.abc import AsyncIterator

from benchmarks.speed.bench import Bench, fill
from benchmarks.speed.deployment import Deployment, deployed
from benchmarks.speed.figures import Figure, seconds
from tests.support.model_server import ANY, Hold, ModelServer
from tests.support.waiting import eventually

PROFILES = 160
MESSAGES_EACH = 8
CALL_SECONDS = 1


async def measure(bench: Bench) -> AsyncIterator[Figure]:
    messages = [message for exam in bench.locomo() for message in exam.messages]
    profiles = {f"p{n}": messages[n * MESSAGES_EACH :][:MESSAGES_EACH] for n in range(bench.size(PROFILES))}
    rates = []
    for count in (2, 1):
        with ModelServer() as model:
            model.always(ANY, Hold(CALL_SECONDS))
            environment = model.environment | {"BACKSCROLL_WINDOW_IDLE_SECONDS": "0.1"}
            async with deployed(bench, [None] * count, environment) as deployment:
                await _balanced(deployment)
                taken = await seconds(fill(deployment.client, profiles))
        rates.append(sum(map(len, profiles.values())) / taken)
    yield Figure(f"Two workers, {len(profiles)} profiles, a slow model", "msg/s", *rates, at_least=1.7)


async def _balanced(deployment: Deployment) -> None:
    """The first worker is ready before it has heard of the second."""
    share = deployment.settings.kafka_partitions // len(deployment.workers)
    line = f"ingest gave this worker {2 * share} partitions"
    await eventually(lambda: all(line in worker.log for worker in deployment.workers))
    for worker in deployment.workers:
        await asyncio.to_thread(worker.wait_until_ready)
