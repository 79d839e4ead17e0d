"""Makes the source of a `remember` into the next version of a memory that is named."""

from backscroll.lifecycle.stated import mark_sources, read_stated
from backscroll.memories.context import ProfileContext
from backscroll.memories.versions import time_order
from backscroll.model.clock import stamp_ms
from backscroll.model.filters import Seal
from backscroll.pipeline.classify.directions import renewed
from backscroll.pipeline.extract.by_rules import statements_in
from backscroll.store import tags
from backscroll.store.records import Corrected, MemoryRecord, MessageRecord, Replaced, Span


async def replacing(
    profile: ProfileContext, note: MessageRecord, memory: MemoryRecord, seal: Seal | None
) -> MessageRecord:
    """The note, bound for the memory's chain, and dated no earlier than the memory was last stated."""
    stated = await read_stated(profile, memory, note.accepted, seal)

    def mark(message: MessageRecord, span: Span) -> MessageRecord:
        return message.replace(corrected=(*message.corrected, Corrected(span=span, chain=memory.chain)))

    await mark_sources(profile, stated, mark)
    return note.replace(
        replaces=Replaced(chain=memory.chain, claim=memory.claim),
        said_at=max(note.said_at, stamp_ms(time_order(stated.statements[-1])[0])),
    )


async def mistyped(profile: ProfileContext, note: MessageRecord) -> MemoryRecord | None:
    """The current memory that the note restates, if it is not of the type that the note asks for."""
    if note.memory_type is None:
        return None
    await profile.refresh()
    claim = statements_in(note)[0].claim
    claims = [tags.claim(claim), tags.claim(renewed(claim))]
    same = await profile.records.scan(MemoryRecord, claims, tags.status("current"))
    return next((memory for memory in same if memory.type != note.memory_type), None)
