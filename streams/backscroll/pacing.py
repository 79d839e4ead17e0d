"""Bulk work gives way to questions. They share one event loop, and on a small machine, its few cores."""

import asyncio
import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain
from typing import Literal, TypeVar
from weakref import WeakValueDictionary

Item = TypeVar("Item")
Result = TypeVar("Result")
Work = Literal["question", "request", "background"]

# A question passes through the loop dozens of times, and waits for a slice each time.
SLICE_SECONDS = 0.0005
# Slices that short cost a tenth of the work's speed, so they grow when nobody has asked for a while.
LONG_SLICE_SECONDS = 0.004
UNASKED_SECONDS = 10
# However many questions there are, other work keeps a tenth of its time.
PAUSE_PER_SECOND_WORKED = 9
PAUSE_STEP_SECONDS = 0.002
# A question that takes longer is waiting for a model, and gains nothing from idle cores.
URGENT_SECONDS = 0.25

_urgent_until: dict[object, float] = {}
_last_asked = -math.inf
_work: ContextVar[Work] = ContextVar("work", default="request")
_turns: WeakValueDictionary[tuple[asyncio.AbstractEventLoop, Work], asyncio.Lock] = WeakValueDictionary()


@contextmanager
def urgently() -> Iterator[None]:
    global _last_asked
    key, token, _last_asked = object(), _work.set("question"), time.monotonic()
    _urgent_until[key] = _last_asked + URGENT_SECONDS
    try:
        yield
    finally:
        del _urgent_until[key]
        _work.reset(token)


def go_to_background() -> None:
    """For the rest of this task. It then queues with its like, and never ahead of a request."""
    _work.set("background")


def should_hold_back() -> bool:
    """Whether this is background work, and questions have been coming."""
    return _work.get() == "background" and _asked_lately()


def give_way(worked: float) -> None:
    """Blocks a thread that has worked for so many seconds, if a question is under way."""
    for pause in _pauses(worked):
        time.sleep(pause)


async def paced(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`map`, in slices."""
    if (work := _work.get()) == "question":
        return list(map(function, items))
    results: list[Result] = []
    since, until = _slice()
    for item in items:
        if (now := time.monotonic()) > until and results:
            # In turns: otherwise ten tasks would put ten slices in each pass, and keep a tenth each.
            async with _turns.setdefault((asyncio.get_running_loop(), work), asyncio.Lock()):
                for pause in chain([0.0], _pauses(now - since)):
                    await asyncio.sleep(pause)
            since, until = _slice()
        results.append(function(item))
    return results


def _asked_lately() -> bool:
    return time.monotonic() - _last_asked < UNASKED_SECONDS


def _pauses(worked: float) -> Iterator[float]:
    resumes = time.monotonic() + min(worked * PAUSE_PER_SECOND_WORKED, URGENT_SECONDS)
    while time.monotonic() < min(resumes, max(_urgent_until.copy().values(), default=0)):
        yield PAUSE_STEP_SECONDS


def _slice() -> tuple[float, float]:
    now = time.monotonic()
    return now, now + (SLICE_SECONDS if _asked_lately() else LONG_SLICE_SECONDS)
