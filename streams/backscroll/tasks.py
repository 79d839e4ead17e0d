"""Running coroutines side by side. Unlike `TaskGroup`, these raise an error as it is, and not in a group."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from typing import Any, TypeVar

T = TypeVar("T")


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
