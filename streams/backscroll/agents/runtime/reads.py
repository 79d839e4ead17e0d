"""What surrounds a read from the recall topic: decoding, dropping stale ones, and the reply."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from prometheus_client import Counter

from backscroll.agents.runtime.rejects import Rejects
from backscroll.kafka.records import Record
from backscroll.kafka.replier import Replier
from backscroll.kafka.replies import FASTSTREAM_TOPIC_HEADER, TOPIC_HEADER, ReplyAddress
from backscroll.kafka.topics import Topics
from backscroll.metrics import REGISTRY
from backscroll.model import clock
from backscroll.model.errors import InvalidInput
from backscroll.model.ids import ProfileRef
from backscroll.model.request import Request

READS_AT_ONCE = 32

Read = Callable[[ProfileRef, Request[Any]], Awaitable[Any]]

STALE_READS = Counter("backscroll_stale_reads", "Reads too old for anyone to be waiting.", registry=REGISTRY)


class ReadServer:
    def __init__(self, topics: Topics, rejects: Rejects, replier: Replier, timeout: float) -> None:
        self._topics = topics
        self._rejects = rejects
        self._replier = replier
        self._stale_ms = timeout * 1000
        self._slots = asyncio.Semaphore(READS_AT_ONCE)
        self._unanswerable = InvalidInput(
            f'a read needs the header "{TOPIC_HEADER}" or "{FASTSTREAM_TOPIC_HEADER}", '
            f"naming {topics.recall}.reply or a topic that starts with {topics.replies}"
        )

    async def answer(self, read: Read, records: list[Record]) -> None:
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
            elif replying := self._replier.reply(record, partial(read, ref, request), request):
                replying.add_done_callback(lambda _: self._slots.release())
        await self._rejects.reject(unanswerable)
