"""The safe commit: an offset is committed only once every record before it has been dealt with.

Faust's own commit acks an event whose handler raised, was cancelled or was skipped in a rebalance, and
commits past events that are still in flight. Here a partition has one batch in flight, and only the
return of its handler moves the offset. Gaps, such as a transaction's markers, then need no care.
"""

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any

from backscroll.kafka.records import Record


@dataclass(slots=True)
class Progress:
    """How far one partition has come since it was assigned. Each is the offset of a next record."""

    fetched: int
    handled: int
    committed: int | None = None


def safe_offset(progress: Progress) -> int:
    return progress.handled


class Batch:
    """Records of one partition, in order: what an agent gets as one event."""

    def __init__(self, records: list[Record]) -> None:
        self._records = records
        self._handling: asyncio.Future[asyncio.Task[None]] = asyncio.get_running_loop().create_future()

    def handle(self, handler: Callable[[list[Record]], Coroutine[Any, Any, None]]) -> None:
        """Runs the handler beside those of other partitions. The batch is acked when it returns."""
        # The stream holds on to its last event, which must not keep the records in memory.
        records, self._records = self._records, []
        if not self._handling.cancelled():
            self._handling.set_result(asyncio.create_task(handler(records)))

    async def acked(self) -> None:
        """Raises what the handler raises. Cancelling this cancels the handler."""
        try:
            await (await self._handling)
        finally:
            if not self._handling.cancelled():
                self._handling.result().cancel()
