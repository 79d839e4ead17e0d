"""The whole IRC log in one profile: ingested to the end, and recalled from."""

import itertools
import statistics
from collections.abc import AsyncIterator

from backscroll import Client
from benchmarks.speed.bench import IRC_QUESTIONS, Bench, fill, recall_times
from benchmarks.speed.deployment import connected, deployed
from benchmarks.speed.figures import Figure, seconds

ROUNDS = 5
SOUGHT = 100
# Shorter messages are said many times over, so there is no telling which one a search should find.
DISTINCTIVE_WORDS = 10


async def measure(bench: Bench) -> AsyncIterator[Figure]:
    note = ", stand-in embedder" if bench.stand_in else ""
    if "embedded" in bench.modes:
        async with connected(bench, "embedded", cheap=bench.stand_in) as client:
            async for figure in _whole(bench, client, f"embedded{note}"):
                yield figure
    if "kafka" in bench.modes:
        async with deployed(bench, cheap=bench.stand_in) as deployment:
            async for figure in _whole(bench, deployment.client, f"kafka{note}"):
                yield figure
            peak, disk = deployment.peak_megabytes(), await deployment.index_bytes()
            stored = (await deployment.client.profile("irc").status()).messages
        yield Figure(f"Whole log, the worker's peak memory{note}", "MB", peak, at_most=600)
        yield Figure(f"Whole log, the index for each message{note}", "kB", disk / stored / 1000)


async def _whole(bench: Bench, client: Client, mode: str) -> AsyncIterator[Figure]:
    messages = list(bench.irc())
    messages = messages[: bench.size(len(messages))]
    profile = client.profile("irc")
    taken = await seconds(fill(client, {"irc": messages}))
    status = await profile.status()
    yield Figure(f"Whole log stored, {mode}", "messages", status.messages, len(messages), at_least=1)
    yield Figure(f"Whole log, {status.memories:,} memories, {mode}", "msg/s", len(messages) / taken)
    times = await recall_times([(profile, question) for question in IRC_QUESTIONS * bench.size(ROUNDS)])
    yield Figure(f"Whole log, recall p50, {mode}", "ms", statistics.median(times))

    distinctive = [message for message in messages if len(message["content"].split()) >= DISTINCTIVE_WORDS]
    sought = list(itertools.islice(distinctive, 0, None, max(1, len(distinctive) // SOUGHT)))[:SOUGHT]
    found = 0
    for message in sought:
        candidates = (await profile.recall(message["content"], answer=False)).candidates
        found += any(s.external_id == message["externalId"] for c in candidates for s in c.sources)
    yield Figure(f"Whole log, found by their own words, {mode}", "messages", found, len(sought))
