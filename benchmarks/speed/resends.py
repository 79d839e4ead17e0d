"""Sending messages again, against sending them for the first time."""

from collections.abc import AsyncIterator

from benchmarks.speed.bench import Bench
from benchmarks.speed.deployment import connected
from benchmarks.speed.figures import Figure, seconds

MESSAGES = 5_000
ROUNDS = 3


async def measure(bench: Bench) -> AsyncIterator[Figure]:
    messages = bench.irc_opening(MESSAGES)
    for mode in bench.modes:
        first = again = 0.0
        async with connected(bench, mode, cheap=True) as client:
            for number in range(ROUNDS):
                profile = client.profile(f"team-{number}")
                first += await seconds(profile.ingest(messages, wait=False))
                await profile.flush()
                again += await seconds(profile.ingest(messages, wait=False))
        name = f"Sending {len(messages):,} messages again against the first time, {mode}"
        yield Figure(name, "s", again / ROUNDS, first / ROUNDS, at_most=1)
