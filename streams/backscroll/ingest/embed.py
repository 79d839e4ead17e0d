"""Background embedding. It only ever changes a document that is there."""

from collections.abc import Sequence
from typing import TypeVar

from backscroll.inference.embedder import Embedder
from backscroll.ingest.workspace import Workspace
from backscroll.store import tags
from backscroll.store.indexing import embedded_text, passages
from backscroll.store.records import MemoryRecord, MessageRecord

TURN_RECORDS = 128
# Long messages would otherwise make one profile's turn last minutes.
TURN_CHARACTERS = 40_000

S = TypeVar("S", MessageRecord, MemoryRecord)


async def embed_turn(profile: Workspace, embedder: Embedder) -> float | None:
    """Embeds some of what has no vectors. Returns 0 if there may be more, else None."""
    await profile.refresh()
    memories = await profile.records.scan(MemoryRecord, tags.DUE_EMBED, limit=TURN_RECORDS)
    more = await _embed_some(profile, embedder, memories)
    messages = await profile.records.scan(MessageRecord, tags.DUE_EMBED, limit=TURN_RECORDS)
    return 0 if await _embed_some(profile, embedder, messages) or more else None


async def _embed_some(profile: Workspace, embedder: Embedder, records: list[S]) -> bool:
    taken = size = 0
    while taken < len(records) and size < TURN_CHARACTERS:
        size += len(records[taken].content)
        taken += 1
    await embed(profile, embedder, records[:taken])
    return taken < len(records) or taken == TURN_RECORDS


async def embed(profile: Workspace, embedder: Embedder, records: Sequence[S]) -> None:
    """Gives vectors to those of the records that should have them and have none from this model."""
    texts = {r.id: text for r in records if r.embedded != embedder.name and (text := embedded_text(r))}
    due = [record for record in records if record.id in texts]
    if not due:
        return
    pieces = {record.id: passages(record) for record in due}
    rows = await embedder.embed([piece for record in due for piece in pieces[record.id]])
    vectors, start = {}, 0
    for id, own in pieces.items():
        vectors[id] = rows[start : start + len(own)]
        start += len(own)

    def attach(record: S) -> S | None:
        if record.embedded == embedder.name or embedded_text(record) != texts[record.id]:
            return None
        return record.but(embedded=embedder.name)

    await profile.records.amend(due, attach, vectors)
