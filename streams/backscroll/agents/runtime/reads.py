"""The recall agent: answers the reads of the recall topic."""

import asyncio
from collections.abc import AsyncIterable
from functools import partial

from prometheus_client import Counter

from backscroll.agents.runtime.commit import Batch
from backscroll.agents.runtime.rejects import Rejects
from backscroll.engine import Engine
from backscroll.kafka.records import Record
from backscroll.kafka.replier import Replier
from backscroll.kafka.replies import FASTSTREAM_TOPIC_HEADER, TOPIC_HEADER, ReplyAddress
from backscroll.kafka.topics import Topics
from backscroll.metrics import REGISTRY
from backscroll.model import clock
from backscroll.model.errors import InvalidInput

READS_AT_ONCE = 32

STALE_READS = Counter("backscroll_stale_reads", "Reads too old for anyone to be waiting.", registry=REGISTRY)


class Recall:
    def __init__(
        self, engine: Engine, topics: Topics, rejects: Rejects, replier: Replier, timeout: float
    ) -> None:
        self._engine = engine
        self._topics = topics
        self._rejects = rejects
        self._replier = replier
        self._stale_ms = timeout * 1000
        self._slots = asyncio.Semaphore(READS_AT_ONCE)
        self._unanswerable = InvalidInput(
            f'a read needs the header "{TOPIC_HEADER}" or "{FASTSTREAM_TOPIC_HEADER}", '
            f"naming {topics.recall}.reply or a topic that starts with {topics.replies}"
        )

    async def agent(self, batches: AsyncIterable[Batch]) -> None:
        async for batch in batches:
            batch.handle(self._take)

    async def _take(self, records: list[Record]) -> None:
        """A read changes nothing, so it is acked once begun, and a slow one holds up no other."""
        unanswerable = []
        for record, ref, request in await self._rejects.decode_or_dead_letter(records):
            address = ReplyAddress.of(record)
            if address is None or not self._topics.takes_replies(address.topic):
                unanswerable.append((record, self._unanswerable))
                continue
            await self._slots.acquire()
            if clock.now_ms() - record.timestamp > self._stale_ms:
                STALE_READS.inc()
                self._slots.release()
            elif replying := self._replier.reply(record, partial(self._engine.read, ref, request)):
                replying.add_done_callback(lambda _: self._slots.release())
        await self._rejects.reject(unanswerable)
