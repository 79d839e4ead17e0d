"""The safe commit: an offset is committed only once every record before it has been dealt with.

Faust's own commit acks an event whose handler raised, was cancelled or was skipped in a rebalance, and
commits past events that are still in flight. Here a partition has one batch in flight, and only the
return of its handler moves the offset. Gaps, such as a transaction's markers, then need no care.
"""

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from backscroll.kafka.records import Record

T = TypeVar("T")


@dataclass(slots=True)
class Progress:
    """How far one partition has come since it was assigned. An offset is that of a next record."""

    fetched: int
    handled: int
    topic_id: str = ""
    committed: tuple[int, str] | None = None
    """With its note."""


def safe_offset(progress: Progress) -> int:
    return progress.handled


class Delivery(Generic[T]):
    """An event whose sender waits until an agent has dealt with it."""

    def __init__(self, value: T) -> None:
        # In a list, to be taken out: a stream holds on to its last event, which must not keep this in memory.
        self._value = [value]
        self._handling: asyncio.Future[asyncio.Task[None] | None] = asyncio.get_running_loop().create_future()

    def handle(self, handler: Callable[[T], Coroutine[Any, Any, None]]) -> None:
        """Runs the handler beside those of other deliveries. This one is acked when it returns."""
        value = self._value.pop()
        if not self._handling.cancelled():
            self._handling.set_result(asyncio.create_task(handler(value)))

    def ack(self) -> T:
        """Takes the value, and acks it at once."""
        if not self._handling.cancelled():
            self._handling.set_result(None)
        return self._value.pop()

    async def acked(self) -> None:
        """Raises what the handler raises. Cancelling this cancels the handler."""
        try:
            if handler := await self._handling:
                await handler
        finally:
            if not self._handling.cancelled() and (handler := self._handling.result()):
                handler.cancel()


Batch = Delivery[list[Record]]
"""Records of one partition, in order: what the agent of a topic gets as one event."""
