"""Running model calls over many items: side by side, and in smaller batches when one fails."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from typing import Any, TypeVar

from backscroll.inference.errors import BadReply

T = TypeVar("T")


async def work_through(items: Sequence[T], size: int, step: Callable[[Sequence[T]], Awaitable[int]]) -> None:
    """`step` deals with the first items of a batch, and says how many.

    A bad reply halves the batch. When even one item gets one, the error is the caller's.
    """
    size = math.ceil(len(items) / math.ceil(len(items) / size)) if items else size
    while batch := items[:size]:
        try:
            if not (done := await step(batch)):
                raise BadReply("The model's reply left out what it was asked about")
            items = items[done:]
        except BadReply:
            if len(batch) == 1:
                raise
            size = math.ceil(len(batch) / 2)


async def together(*work: Coroutine[Any, Any, T]) -> list[T]:
    """Like `gather`, but the first failure stops the rest."""
    tasks = [asyncio.create_task(coroutine) for coroutine in work]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
