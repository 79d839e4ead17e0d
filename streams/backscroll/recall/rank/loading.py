"""Loads the best leads, and decides what each is shown as: its message, or a memory that came from it."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from backscroll.language.matching import Wanted
from backscroll.model.memory import MemoryStatus
from backscroll.model.requests import Recall
from backscroll.recall.rank.fusion import Finding, Lead
from backscroll.recall.rank.validity import as_it_stood, replaced_words, status_of
from backscroll.store.collection import Collection
from backscroll.store.records import Citation, Forgotten, MemoryRecord, MessageRecord

# A memory is what answers if it is no further from the question than this beyond its message's best sentence.
COSINE_ALLOWANCE = 0.05
MEMORIES_PER_MESSAGE = 3


@dataclass(slots=True)
class Reading:
    lead: Lead
    record: MemoryRecord | MessageRecord
    found: Finding
    text: str
    held: frozenset[str]
    """The stems of the question that `text` holds."""
    status: MemoryStatus = "current"
    chains: set[str] = field(default_factory=set)
    """The lines of versions that it belongs to."""

    @property
    def cosine(self) -> float:
        return self.found.cosine or self.lead.message.cosine


async def read(records: Collection, leads: Sequence[Lead], request: Recall, wanted: Wanted) -> list[Reading]:
    if not leads:
        return []
    ids = [lead.id for lead in leads]
    messages, memories, replaced = await asyncio.gather(
        records.get(MessageRecord, ids),
        records.get(MemoryRecord, [id for lead in leads for id in lead.memories]),
        replaced_words(records, ids, request),
    )
    readings = []
    for lead in leads:
        message = messages.get(lead.id)
        # Searches may lag behind a deletion. These reads do not.
        if message is None or message.deleted:
            continue
        stood = (as_it_stood(memories[id], request) for id in lead.memories if id in memories)
        own = [_of_memory(lead, m, request, wanted) for m in stood if m and _still_cites(m, message)]
        if message.remembered:
            readings += own
        elif message.visible:
            readings += _choose(_of_message(lead, message, replaced.get(lead.id, ()), wanted), own)
    return readings


def _still_cites(memory: MemoryRecord, message: MessageRecord) -> bool:
    return any(source.id == message.id and source.revision == message.revision for source in memory.sources)


def _of_memory(lead: Lead, memory: MemoryRecord, request: Recall, wanted: Wanted) -> Reading:
    text = wanted.excerpt(memory.content)
    held = wanted.held_by("\n".join([text, *memory.questions]))
    # The memories of one message differ in the signals that are still to come.
    lead = replace(lead, signals=dict(lead.signals))
    return Reading(
        lead, memory, lead.memories[memory.id], text, held, status_of(memory, request), {memory.chain}
    )


def _of_message(
    lead: Lead, message: MessageRecord, replaced: Sequence[tuple[str, Citation]], wanted: Wanted
) -> Reading:
    text = wanted.excerpt(message.visible)
    whole = Reading(lead, message, lead.message, text, wanted.held_by(text))
    if not replaced:
        return whole
    # It is outdated if the question is about its replaced sentences. Otherwise it is shown without them.
    hidden = [Forgotten(span=source.span, at=0) for _, source in replaced]
    rest = wanted.excerpt(message.but(forgotten=(*message.forgotten, *hidden)).visible)
    held = wanted.held_by(rest)
    gone = wanted.held_by(" ".join(message.content[slice(*source.span)] for _, source in replaced))
    if len(held) > len(gone):
        return Reading(lead, message, lead.message, rest, held)
    whole.status, whole.chains = "superseded", {chain for chain, _ in replaced}
    return whole


def _choose(message: Reading, memories: Sequence[Reading]) -> list[Reading]:
    """The memories that are what matched, or else the message."""
    answering = [memory for memory in memories if _answers(memory, message)]
    answering.sort(key=lambda memory: (len(memory.held), memory.cosine), reverse=True)
    # A rule's memories are sentences of the message, which says in one piece what several of them would.
    quoted = [memory for memory in answering if not _is_modelled(memory)]
    if not answering or (len(quoted) > 1 and not any("topic" in memory.found.ranks for memory in quoted)):
        return [message]
    return answering[:MEMORIES_PER_MESSAGE]


def _is_modelled(reading: Reading) -> bool:
    return isinstance(reading.record, MemoryRecord) and bool(reading.record.questions)


def _answers(memory: Reading, message: Reading) -> bool:
    if memory.held != message.held:
        return len(memory.held) >= len(message.held)
    if "topic" in memory.found.ranks:
        return True
    if memory.found.cosine:
        return memory.found.cosine >= message.found.cosine - COSINE_ALLOWANCE
    return bool(memory.held)
