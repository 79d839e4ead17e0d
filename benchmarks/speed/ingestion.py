"""Whole ingestion with no model, until nothing is pending, beside the embedder alone."""

from collections.abc import AsyncIterator

from backscroll.engine.services import make_embedder
from backscroll.settings import Settings
from benchmarks.speed.bench import Bench, fill
from benchmarks.speed.deployment import connected
from benchmarks.speed.figures import Figure, seconds

MESSAGES = 5000
WARM_UP_MESSAGES = 500


async def measure(bench: Bench) -> AsyncIterator[Figure]:
    messages = bench.irc_opening(MESSAGES)
    embedder = make_embedder(Settings.load())
    await embedder.load()
    alone = len(messages) / await seconds(embedder.embed([message["content"] for message in messages]))
    await embedder.close()
    for mode in bench.modes:
        async with connected(bench, mode) as client:
            await fill(client, {"warm-up": messages[: bench.size(WARM_UP_MESSAGES)]})
            whole = len(messages) / await seconds(fill(client, {"irc": messages}))
        yield Figure(f"Whole ingestion of {len(messages):,}, {mode}", "msg/s", whole, alone, at_least=0.6)
