"""Recall and the cost of a message, with ten times the messages in a profile or ten times the profiles."""

import itertools
import statistics
from collections.abc import AsyncIterator, Mapping, Sequence

from backscroll import Client
from benchmarks.retrieval.exams import Message
from benchmarks.speed.bench import IRC_QUESTIONS, Bench, fill, recall_times
from benchmarks.speed.deployment import connected
from benchmarks.speed.figures import Figure, seconds

MESSAGES = 5000
PROFILES = 500
MESSAGES_EACH = 10
TIMES = 10
RECALLS = 200

Profiles = Mapping[str, Sequence[Message]]


async def measure(bench: Bench) -> AsyncIterator[Figure]:
    messages = bench.irc_opening(TIMES * max(MESSAGES, PROFILES * MESSAGES_EACH))
    few, some = bench.size(MESSAGES), bench.size(PROFILES)
    small = [(f"p{n}", messages[n * MESSAGES_EACH :][:MESSAGES_EACH]) for n in range(TIMES * some)]
    steps = {
        f"{few:,} to {TIMES * few:,} messages": (
            {"irc": messages[:few]},
            {"irc": messages[few : TIMES * few]},
        ),
        f"{some:,} to {TIMES * some:,} profiles": (dict(small[:some]), dict(small[some:])),
    }
    for mode, (growth, (first, rest)) in itertools.product(bench.modes, steps.items()):
        async with connected(bench, mode, cheap=bench.stand_in) as client:
            await fill(client, {"warm-up": messages[: few // TIMES]})
            cost, recall = await _grow(bench, client, first, [*first])
            later_cost, later_recall = await _grow(bench, client, rest, [*(first | rest)])
        name = f"{growth}, {mode}{', stand-in embedder' if bench.stand_in else ''}"
        yield Figure(f"Recall p50, {name}", "ms", later_recall, recall, at_most=3)
        yield Figure(f"Cost of a message, {name}", "ms", later_cost, cost, at_most=1.3)


async def _grow(bench: Bench, client: Client, more: Profiles, names: Sequence[str]) -> tuple[float, float]:
    """The milliseconds that each added message takes, and then a recall, from profiles spread evenly."""
    cost = 1000 * await seconds(fill(client, more)) / sum(map(len, more.values()))
    count = bench.size(RECALLS)
    profiles = [client.profile(names[n * len(names) // count]) for n in range(count)]
    return cost, statistics.median(await recall_times([*zip(profiles, itertools.cycle(IRC_QUESTIONS))]))
