"""What surrounds a write from the messages topic: decoding, retries, dead letters and the reply."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from backscroll.agents.runtime.rejects import Rejects
from backscroll.engine import Outcome, Write
from backscroll.engine.dispatch import Appended
from backscroll.kafka.partition_clock import PartitionClocks
from backscroll.kafka.records import Record, place_of, stamp_of
from backscroll.kafka.replier import Replier, internal_error
from backscroll.kafka.retry import retry_while_unavailable
from backscroll.model.errors import AlreadyExists, BackscrollError, NotFound
from backscroll.model.ids import ProfileRef

log = logging.getLogger(__name__)

PROFILES_AT_ONCE = 16

Decoded = tuple[Record, Write]
Store = Callable[[ProfileRef, Sequence[Write]], Awaitable[list[Outcome]]]


class WriteServer:
    def __init__(self, rejects: Rejects, replier: Replier, clocks: PartitionClocks) -> None:
        self._clocks = clocks
        self._rejects = rejects
        self._replier = replier
        self._slots = asyncio.Semaphore(PROFILES_AT_ONCE)

    async def apply(self, store: Store, records: list[Record]) -> None:
        """When this returns, each record is stored or a dead letter, and the batch is acked."""
        profiles: defaultdict[ProfileRef, list[Decoded]] = defaultdict(list)
        corrected = await retry_while_unavailable("intake", partial(self._clocks.corrected, records))
        held = {old.offset: old for old, new in zip(records, corrected, strict=True) if old is not new}
        for record, ref, request in await self._rejects.decode_or_dead_letter(corrected):
            stamp = stamp_of(record)
            given = stamp_of(held[record.offset]) if record.offset in held else stamp
            profiles[ref].append((record, Write(request, stamp, Appended(given, record.partition))))
        async with asyncio.TaskGroup() as tasks:
            for ref, writes in profiles.items():
                # A slot is asked for one at a time, so that a batch of many profiles starves no other.
                await self._slots.acquire()
                task = tasks.create_task(self._apply(store, ref, writes))
                task.add_done_callback(lambda _: self._slots.release())

    async def _apply(self, store: Store, ref: ProfileRef, writes: list[Decoded]) -> None:
        stamped = [write for _, write in writes]
        try:
            outcomes = await retry_while_unavailable("intake", partial(store, ref, stamped))
        except Exception as error:
            await self._isolate(store, ref, writes, error)
            return
        refused = []
        for (record, write), outcome in zip(writes, outcomes, strict=True):
            if outcome.error is not None and not isinstance(outcome.error, NotFound | AlreadyExists):
                refused.append((record, outcome.error))
            elif record.headers:
                self._replier.reply(record, outcome.result, write.request)
        await self._rejects.reject(refused)

    async def _isolate(self, store: Store, ref: ProfileRef, writes: list[Decoded], error: Exception) -> None:
        """Halves the writes until the one at fault is alone. Applying the others twice changes nothing."""
        if half := len(writes) // 2:
            await self._apply(store, ref, writes[:half])
            await self._apply(store, ref, writes[half:])
            return
        record, _ = writes[0]
        log.error("Failed to apply %s", place_of(record), exc_info=error)
        await self._rejects.reject(
            [(record, error if isinstance(error, BackscrollError) else internal_error(error))]
        )
