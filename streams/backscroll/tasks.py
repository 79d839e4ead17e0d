"""Running coroutines side by side. Unlike `TaskGroup`, these raise an error as it is, and not in a group."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable
from contextlib import asynccontextmanager
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

SLICE_SECONDS = 0.002
# A request takes several passes of the loop to get from one wait to the next.
PASSES_BETWEEN_SLICES = 10


@asynccontextmanager
async def stopping(tasks: list[asyncio.Task[T]]) -> AsyncIterator[None]:
    """On the way out, cancels whatever is in the list by then, and waits for it."""
    try:
        yield
    finally:
        await stop(tasks)


async def stop(tasks: list[asyncio.Task[T]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def together(*work: Coroutine[Any, Any, T]) -> list[T]:
    """Like `gather`, but the first failure stops the rest."""
    tasks = [asyncio.create_task(coroutine) for coroutine in work]
    async with stopping(tasks):
        return await asyncio.gather(*tasks)


async def map_in_slices(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`map` for bulk work, which lets the loop's other tasks, such as questions, run meanwhile."""
    results = []
    until = time.monotonic() + SLICE_SECONDS
    for item in items:
        if time.monotonic() > until:
            for _ in range(PASSES_BETWEEN_SLICES):
                await asyncio.sleep(0)
            until = time.monotonic() + SLICE_SECONDS
        results.append(function(item))
    return results
