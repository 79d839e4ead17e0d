"""How soon a quiet profile's message can be recalled and is a memory, while another profile backfills."""

import asyncio
import statistics
import time
import uuid
from collections.abc import AsyncIterator
from typing import NamedTuple

from backscroll import Profile
from benchmarks.speed.bench import Bench, fill
from benchmarks.speed.deployment import deployed
from benchmarks.speed.figures import Figure, seconds

BACKFILL_MESSAGES = 100_000
PROBES = 15
POLL_SECONDS = 0.1


class Probe(NamedTuple):
    """Seconds from sending a message."""

    recallable: float
    remembered: float
    """When its window has closed by itself."""
    flushed: float
    """For another message, until `ingest(wait=True)` returns."""


async def measure(bench: Bench) -> AsyncIterator[Figure]:
    messages = bench.irc_opening(BACKFILL_MESSAGES)
    async with deployed(bench) as deployment:
        client = deployment.client
        await fill(client, {"quiet": [_statement()[1]]})
        quiet = client.profile("quiet")
        idle = [await _probe(quiet) for _ in range(bench.size(PROBES))]
        backfill = asyncio.create_task(client.profile("irc").ingest(messages, wait=False))
        busy = [await _probe(quiet) for _ in range(bench.size(PROBES))]
        await backfill
    for name, field in (("its memory", "remembered"), ("a flush's end", "flushed")):
        result, baseline = (statistics.median(getattr(p, field) for p in probes) for probes in (busy, idle))
        yield Figure(f"A quiet profile's time to {name}, in a backfill", "s", result, baseline, at_most=2)
    for name, probes in (("idle", idle), ("in a backfill", busy)):
        slowest = max(probe.recallable for probe in probes)
        yield Figure(f"Recallable by text, slowest of {len(probes)}, {name}", "s", slowest, at_most=2)


def _statement() -> tuple[str, dict[str, str]]:
    word = f"host{uuid.uuid4().hex[:8]}"
    return word, {"author": "Ana", "content": f"The port of {word} is 8080.", "sessionId": "live"}


async def _probe(profile: Profile) -> Probe:
    word, message = _statement()
    started = time.perf_counter()
    await profile.ingest([message], wait=False)
    while not any(word in found.content for found in (await profile.recall(word, answer=False)).candidates):
        await asyncio.sleep(POLL_SECONDS)
    recallable = time.perf_counter() - started
    while not any(word in memory.content for memory in (await profile.list()).memories):
        await asyncio.sleep(POLL_SECONDS)
    remembered = time.perf_counter() - started
    return Probe(recallable, remembered, await seconds(profile.ingest([_statement()[1]])))
