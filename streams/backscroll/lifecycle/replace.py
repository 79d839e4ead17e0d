"""Makes the source of a `remember` into the next version of a memory that is named."""

from collections import defaultdict

from backscroll.lifecycle.forget import stated_before
from backscroll.memories.chain_store import read_chains
from backscroll.memories.chains import is_current
from backscroll.memories.context import ProfileContext
from backscroll.memories.markers import live_messages
from backscroll.memories.versions import time_order
from backscroll.model.clock import stamp_ms
from backscroll.model.errors import NotFound
from backscroll.model.filters import Seal
from backscroll.pipeline.classify.directions import renewed
from backscroll.pipeline.extract.by_rules import statements_in
from backscroll.pipeline.message_records import with_marks_of
from backscroll.store import tags
from backscroll.store.records import Corrected, MemoryRecord, MessageRecord, Replaced


async def replacing(
    profile: ProfileContext, note: MessageRecord, memory: MemoryRecord, seal: Seal | None
) -> MessageRecord:
    """The note, bound for the memory's chain, and dated no earlier than the memory was last stated."""
    chain = (await read_chains(profile.records, [memory.chain])).get(memory.chain)
    stated = stated_before(chain, memory.id, note.accepted, seal) if chain else []
    if not stated:
        raise NotFound(f"the memory {memory.id} has just been changed or deleted")

    messages = await live_messages(profile, (source.id for s in stated for source in s.sources))
    marks: dict[str, list[Corrected]] = defaultdict(list)
    for source in (source for s in stated for source in s.sources if is_current(source, messages)):
        marks[source.id].append(Corrected(span=source.span, chain=memory.chain))

    def mark(message: MessageRecord) -> MessageRecord | None:
        as_cited = messages[message.id].replace(corrected=tuple(marks[message.id]))
        corrected = with_marks_of(message, as_cited).corrected
        return None if corrected == message.corrected else message.replace(corrected=corrected)

    await profile.records.update_existing([messages[id] for id in marks], mark)
    return note.replace(
        replaces=Replaced(chain=memory.chain, claim=memory.claim),
        said_at=max(note.said_at, stamp_ms(time_order(stated[-1])[0])),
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
