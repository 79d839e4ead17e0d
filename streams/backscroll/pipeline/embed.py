"""Background embedding. It only ever changes a document that is there."""

import asyncio
from collections.abc import Sequence
from typing import TypeVar

from backscroll.inference.embedder import Embedder, Vectors
from backscroll.memories.context import ProfileContext
from backscroll.pacing import paced
from backscroll.store import tags
from backscroll.store.indexing import embedded_text, passages
from backscroll.store.records import MemoryRecord, MessageRecord
from backscroll.tasks import together

# The embedder idles between two turns, and the refresh there leaves OpenSearch a small graph to merge.
TURN_RECORDS = 1024
# Long messages would otherwise make one profile's turn last minutes.
TURN_CHARACTERS = 60_000
# Parts are written while others are embedded, and two at once leave the embedder no gap between them.
PART_RECORDS = 128
PARTS_AT_ONCE = 2

S = TypeVar("S", MessageRecord, MemoryRecord)


async def embed_pending(profile: ProfileContext, embedder: Embedder) -> float | None:
    """Embeds some of what has no vectors. Returns 0 if there may be more, else None."""
    await profile.catch_up()
    more = await _embed_some(profile, embedder, MemoryRecord)
    return 0 if await _embed_some(profile, embedder, MessageRecord) or more else None


async def _embed_some(profile: ProfileContext, embedder: Embedder, kind: type[S]) -> bool:
    records, more = await profile.records.batch(kind, tags.DUE_EMBED, limit=TURN_RECORDS)
    taken = size = 0
    while taken < len(records) and size < TURN_CHARACTERS:
        size += len(records[taken].content)
        taken += 1
    await embed(profile, embedder, records[:taken])
    return more or taken < len(records)


async def embed(profile: ProfileContext, embedder: Embedder, records: Sequence[S]) -> None:
    """Gives vectors to those of the records that should have them and have none from this model."""
    due = [record for record in records if record.embedded != embedder.name and embedded_text(record)]
    slots = asyncio.Semaphore(PARTS_AT_ONCE)

    async def embed_part(part: Sequence[S]) -> None:
        async with slots:
            vectors = await _vectors(embedder, part)
        await _attach(profile, embedder.name, part, vectors)

    await together(*(embed_part(due[at : at + PART_RECORDS]) for at in range(0, len(due), PART_RECORDS)))


async def _vectors(embedder: Embedder, records: Sequence[S]) -> dict[str, Vectors]:
    pieces = await paced(passages, records)
    rows = await embedder.embed([piece for own in pieces for piece in own])
    vectors, start = {}, 0
    for record, own in zip(records, pieces, strict=True):
        vectors[record.id] = rows[start : start + len(own)]
        start += len(own)
    return vectors


async def _attach(
    profile: ProfileContext, model: str, records: Sequence[S], vectors: dict[str, Vectors]
) -> None:
    texts = {record.id: embedded_text(record) for record in records}

    def attach(record: S) -> S | None:
        if record.embedded == model or embedded_text(record) != texts[record.id]:
            return None
        return record.replace(embedded=model)

    await profile.records.update_existing(records, attach, vectors)
