"""Running model calls over many items, in smaller batches when one fails."""

import math
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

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
