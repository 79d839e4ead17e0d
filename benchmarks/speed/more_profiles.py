"""Ten times the profiles in one store."""

from collections.abc import AsyncIterator

from benchmarks.speed.bench import Bench
from benchmarks.speed.figures import Figure
from benchmarks.speed.growth import TIMES, compare

PROFILES = 500
MESSAGES_EACH = 5


def measure(bench: Bench) -> AsyncIterator[Figure]:
    messages, few = bench.irc_opening(TIMES * PROFILES * MESSAGES_EACH), bench.size(PROFILES)
    profiles = [(f"p{n}", messages[n : n + MESSAGES_EACH]) for n in range(0, len(messages), MESSAGES_EACH)]
    growth = f"{few:,} to {len(profiles):,} profiles"
    return compare(bench, growth, dict(profiles[:few]), dict(profiles[few:]))
