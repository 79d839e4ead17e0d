"""The change feed's partitions. Compaction erases a text only if its tombstone follows it on the same one."""

import time
from collections.abc import Sequence

from backscroll.kafka.sender import Outgoing, Sender
from backscroll.kafka.topics import partition_of
from backscroll.model.ids import DEFAULT_NAMESPACE, ProfileRef
from backscroll.store.catalog_records import FeedRecord
from backscroll.store.collection import Collection

TRUSTED_SECONDS = 2
# Shaped like every other key, and no memory's.
ROLL_KEY = f"{ProfileRef.whole(DEFAULT_NAMESPACE).key}/{'0' * 32}".encode()


class Feed:
    def __init__(self, sender: Sender, topic: str, catalog: Collection) -> None:
        self._sender = sender
        self._topic = topic
        self._catalog = catalog
        self._pinned: FeedRecord | None = None
        self._trusted_until = 0.0

    async def send(self, ref: ProfileRef, records: Sequence[Outgoing]) -> None:
        await self._sender.send(self._topic, records, partition_of(ref, await self.partitions()))

    async def partitions(self) -> int:
        """How many the topic had when it was first used. Spreading over more would move its keys."""
        if self._pinned is None or time.monotonic() > self._trusted_until:
            state = await self._sender.describe(self._topic)
            first = FeedRecord(id=f"feed:{state.id}", partitions=state.partitions)
            if self._pinned is None or self._pinned.id != first.id:
                await self._sender.refresh()
                found = await self._catalog.update(
                    FeedRecord, [first.id], lambda _, old: None if old else first
                )
                self._pinned = found[first.id]
            self._trusted_until = time.monotonic() + TRUSTED_SECONDS
        return min(self._pinned.partitions, await self._sender.partitions(self._topic))

    async def roll(self) -> None:
        """Appends to each partition. Only an append makes a broker close an old segment (KAFKA-20664)."""
        await self._sender.refresh()
        for partition in range(await self._sender.partitions(self._topic)):
            await self._sender.send(self._topic, [Outgoing(ROLL_KEY, None)], partition)
