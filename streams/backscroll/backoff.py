"""Trying again: `retry` after an error, and `poll` until a result will do.

Each takes its pauses, in seconds, as an iterable, and gives up when they run out.
"""

import asyncio
import random
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from typing import TypeVar

T = TypeVar("T")
E = TypeVar("E", bound=Exception)

# The least and greatest share of a pause. Those who failed together should not all come back together.
JITTER = (0.75, 1.25)


def exponential(first: float, longest: float) -> Iterator[float]:
    while True:
        yield first
        first = min(first * 2, longest)


def jittered(pauses: Iterable[float]) -> Iterator[float]:
    return (pause * random.uniform(*JITTER) for pause in pauses)


async def retry(
    step: Callable[[], Awaitable[T]],
    pauses: Mapping[type[E], Iterable[float]],
    on_error: Callable[[E], object] = lambda _: None,
) -> T:
    """An error takes the next pause of the first class that it belongs to. Any other is raised at once."""
    remaining = {kind: jittered(seconds) for kind, seconds in pauses.items()}
    while True:
        try:
            return await step()
        except tuple(remaining) as error:
            on_error(error)
            kind = next(kind for kind in remaining if isinstance(error, kind))
            if (pause := next(remaining[kind], None)) is None:
                raise
        await asyncio.sleep(pause)


async def poll(
    look: Callable[[], Awaitable[T]], pauses: Iterable[float], until: Callable[[T], object] = bool
) -> T:
    """The first result that `until` accepts, or else the last."""
    remaining = iter(pauses)
    while not until(result := await look()) and (pause := next(remaining, None)) is not None:
        await asyncio.sleep(pause)
    return result
