"""Ten times the messages in one profile."""

from collections.abc import AsyncIterator

from benchmarks.speed.bench import Bench
from benchmarks.speed.figures import Figure
from benchmarks.speed.growth import TIMES, compare

MESSAGES = 5000


def measure(bench: Bench) -> AsyncIterator[Figure]:
    messages, few = bench.irc_opening(TIMES * MESSAGES), bench.size(MESSAGES)
    growth = f"{few:,} to {len(messages):,} messages"
    return compare(bench, growth, {"irc": messages[:few]}, {"irc": messages[few:]})
