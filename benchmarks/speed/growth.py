"""Recall and the cost of a message, before and after a store grows tenfold."""

import itertools
import statistics
from collections.abc import AsyncIterator, Sequence

from backscroll import Client
from benchmarks.speed.bench import IRC_QUESTIONS, Bench, Profiles, fill, recall_times
from benchmarks.speed.deployment import connected
from benchmarks.speed.figures import Figure, seconds

TIMES = 10
RECALLS = 100
WARM_UP_MESSAGES = 500


async def compare(bench: Bench, growth: str, first: Profiles, rest: Profiles) -> AsyncIterator[Figure]:
    for mode in bench.modes:
        async with connected(bench, mode, cheap=bench.stand_in) as client:
            await fill(client, {"warm-up": bench.irc_opening(WARM_UP_MESSAGES)})
            cost, recall = await _grow(bench, client, first, [*first])
            later_cost, later_recall = await _grow(bench, client, rest, [*{**first, **rest}])
        name = f"{growth}, {mode}{', stand-in embedder' if bench.stand_in else ''}"
        yield Figure(f"Recall p50, {name}", "ms", later_recall, recall, at_most=3)
        yield Figure(f"Cost of a message, {name}", "ms", later_cost, cost, at_most=1.3)


async def _grow(bench: Bench, client: Client, more: Profiles, names: Sequence[str]) -> tuple[float, float]:
    """The milliseconds that each added message takes, and then a recall, from profiles spread evenly."""
    cost = 1000 * await seconds(fill(client, more)) / sum(map(len, more.values()))
    count = bench.size(RECALLS)
    profiles = [client.profile(names[n * len(names) // count]) for n in range(count)]
    return cost, statistics.median(await recall_times([*zip(profiles, itertools.cycle(IRC_QUESTIONS))]))
