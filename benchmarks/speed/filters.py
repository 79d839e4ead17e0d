"""Recall with a thousand sessions named, and from twenty profiles, each beside a plain recall."""

import itertools
import statistics
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from functools import partial

from benchmarks.speed.bench import IRC_QUESTIONS, WARM_UP_RECALLS, Bench, fill
from benchmarks.speed.deployment import connected
from benchmarks.speed.figures import Figure, seconds

MESSAGES = 20_000
SESSIONS = 2000
NAMED = 1000
FEW = 20
PROFILES = 20
RECALLS = 100

Ask = Callable[[str], Awaitable[object]]


async def measure(bench: Bench) -> AsyncIterator[Figure]:
    log = bench.irc_opening(MESSAGES)
    sessions = [f"channel-{number}" for number in range(SESSIONS)]
    numbered = [(place * SESSIONS // len(log), message) for place, message in enumerate(log)]
    messages = [(number, message | {"sessionId": sessions[number]}) for number, message in numbered]
    parts = {f"p{n}": [m for number, m in messages if number % PROFILES == n] for n in range(PROFILES)}
    few = [*sessions[:: SESSIONS // FEW], *(f"silent-{number}" for number in range(NAMED - FEW))]
    for mode in bench.modes:
        async with connected(bench, mode, cheap=bench.stand_in) as client:
            await fill(client, {"whole": [message for _, message in messages], **parts})
            recall = client.profile("whole").recall
            ways: dict[tuple[str, float], Ask] = {
                (f"{NAMED:,} of {SESSIONS:,} sessions", 1.5): partial(recall, sessions=sessions[::2]),
                (f"{NAMED:,} sessions, {FEW} with messages", 1.5): partial(recall, sessions=few),
                (f"{PROFILES} profiles", 4): partial(client.recall, profiles=[*parts]),
            }
            plain, *times = await _in_turns([recall, *ways.values()], bench.size(RECALLS))
        for (name, target), time in zip(ways, times, strict=True):
            note = ", stand-in embedder" if bench.stand_in else ""
            yield Figure(f"Recall p50, {name}, {mode}{note}", "ms", time, plain, at_most=target)


async def _in_turns(ways: Sequence[Ask], count: int) -> list[float]:
    """Each way's median in milliseconds. They take turns, so that the machine's changes of pace reach all."""
    questions = itertools.islice(itertools.cycle(IRC_QUESTIONS), WARM_UP_RECALLS + count)
    rounds = [[await seconds(ask(question)) for ask in ways] for question in questions]
    return [1000 * statistics.median(times) for times in zip(*rounds[WARM_UP_RECALLS:], strict=True)]
