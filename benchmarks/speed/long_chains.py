"""One fact that a status bot states over and over: with the same value each time, or with a new one."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from statistics import median

from backscroll import Client, Profile
from benchmarks.retrieval.exams import Message
from benchmarks.speed.bench import Bench, fill
from benchmarks.speed.deployment import connected
from benchmarks.speed.figures import Figure, seconds

SHORT, LONG = 1_500, 15_000
REPEATS = 9
START = datetime(2026, 1, 1, tzinfo=UTC)
SESSION = "status"
QUESTION = "Which port does the gateway listen on?"
# How far the value moves from one statement to the next.
STEPS = {"restatements": 0, "new values": 1}


async def measure(bench: Bench) -> AsyncIterator[Figure]:
    sizes = bench.size(LONG), bench.size(SHORT)
    for mode in bench.modes:
        # The embedder's cost is the same for every message, and would hide the chain's.
        async with connected(bench, mode, cheap=True) as client:
            for kind, step in STEPS.items():
                name = f"{sizes[0]:,} {kind} against {sizes[1]:,}, {mode}"
                async for figure in _compare(client, name, sizes, step):
                    yield figure


async def _compare(client: Client, name: str, sizes: Sequence[int], step: int) -> AsyncIterator[Figure]:
    # As many short chains as make up the long one, each filled beside a part of it.
    long, parts = client.profile(f"long-{step}"), sizes[0] // sizes[1]
    long_seconds = short_seconds = 0.0
    for part in range(parts):
        short = client.profile(f"short-{step}-{part}")
        numbers = range(part * sizes[1], (part + 1) * sizes[1])
        short_seconds += await seconds(fill(client, {short.name: [_report(n, step) for n in numbers]}))
        long_seconds += await seconds(fill(client, {long.name: [_report(n, step) for n in numbers]}))
    yield Figure(f"Storing {name}", "s", long_seconds, short_seconds / parts, at_most=12)

    calls: dict[str, Callable[[Profile, int], Awaitable[object]]] = {
        "One more": lambda profile, n: profile.ingest([_report(sizes[0] + n, step)]),
        "Recall": lambda profile, _: profile.recall(QUESTION),
        "Recall in a session": lambda profile, _: profile.recall(QUESTION, sessions=[SESSION]),
        "List": lambda profile, _: profile.list(),
        "Summary": lambda profile, _: profile.summary(),
    }
    for label, call in calls.items():
        yield Figure(f"{label}, {name}", "ms", *await _in_turns(partial(call, long), partial(call, short)))


async def _in_turns(*calls: Callable[[int], Awaitable[object]]) -> tuple[float, float]:
    rounds = [[1000 * await seconds(call(n)) for call in calls] for n in range(REPEATS)]
    one, other = map(median, zip(*rounds, strict=True))
    return one, other


def _report(number: int, step: int) -> Message:
    return {
        "author": "status-bot",
        "sessionId": SESSION,
        "externalId": str(number),
        "timestamp": (START + timedelta(minutes=number)).isoformat(),
        "content": f"The gateway listens on port {10_000 + number * step}.",
    }
