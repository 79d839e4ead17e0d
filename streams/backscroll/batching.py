"""Cutting items, in order, into batches of a bounded size. An item that is too large is a batch alone."""

import math
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable, Iterator
from typing import Generic, TypeVar

T = TypeVar("T")


class Batch(Generic[T]):
    def __init__(self, capacity: int, max_items: float = math.inf) -> None:
        self._capacity = capacity
        self._max_items = max_items
        self._size = 0
        self.items: list[T] = []

    def add(self, item: T, size: int) -> bool:
        """False, with nothing added, if the item does not fit."""
        if self.items and (self._size + size > self._capacity or len(self.items) >= self._max_items):
            return False
        self.items.append(item)
        self._size += size
        return True

    def start_next(self, item: T, size: int) -> list[T]:
        """Returns the items so far, and begins again with this one."""
        full, self.items, self._size = self.items, [item], size
        return full


def batched(
    items: Iterable[T], capacity: int, size_of: Callable[[T], int] = lambda _: 1
) -> Iterator[list[T]]:
    batch: Batch[T] = Batch(capacity)
    for item in items:
        if not batch.add(item, size := size_of(item)):
            yield batch.start_next(item, size)
    if batch.items:
        yield batch.items


async def abatched(
    items: AsyncIterable[T], capacity: int, size_of: Callable[[T], int], max_items: int
) -> AsyncIterator[list[T]]:
    batch: Batch[T] = Batch(capacity, max_items)
    async for item in items:
        if not batch.add(item, size := size_of(item)):
            yield batch.start_next(item, size)
    if batch.items:
        yield batch.items
