"""Bulk work gives way to questions. They share one event loop, and on a small machine, its few cores."""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# A question passes through the loop dozens of times, and waits for a slice each time.
SLICE_SECONDS = 0.0005
# However many questions there are, a piece of bulk work keeps a tenth of its time.
PAUSE_PER_SECOND_WORKED = 9
PAUSE_STEP_SECONDS = 0.002
# A question that takes longer is waiting for a model, and gains nothing from idle cores.
URGENT_SECONDS = 0.25

_urgent_until: dict[object, float] = {}
_is_urgent = ContextVar("is_urgent", default=False)


@contextmanager
def urgently() -> Iterator[None]:
    key, token = object(), _is_urgent.set(True)
    _urgent_until[key] = time.monotonic() + URGENT_SECONDS
    try:
        yield
    finally:
        del _urgent_until[key]
        _is_urgent.reset(token)


async def give_way(since: float) -> None:
    """For work that has run from `since`, by the monotonic clock."""
    if _is_urgent.get():
        return
    now = time.monotonic()
    resumes = now + min((now - since) * PAUSE_PER_SECOND_WORKED, URGENT_SECONDS)
    await asyncio.sleep(0)
    while time.monotonic() < min(resumes, max(_urgent_until.values(), default=0)):
        await asyncio.sleep(PAUSE_STEP_SECONDS)


async def paced(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`map`, in slices."""
    results = []
    since = time.monotonic()
    for item in items:
        results.append(function(item))
        if time.monotonic() - since > SLICE_SECONDS:
            await give_way(since)
            since = time.monotonic()
    return results
