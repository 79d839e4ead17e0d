"""Loads the best hits, and decides what each is shown as: its message, or a memory that came from it."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from backscroll.language.matching import QueryTerms
from backscroll.model.memory import MemoryStatus
from backscroll.model.requests import Recall
from backscroll.recall.rank.fusion import ChannelRanks, FusedHit
from backscroll.recall.rank.validity import (
    as_it_stood,
    current_versions,
    replaced_words,
    status_of,
    without_replaced,
)
from backscroll.store.collection import Collection
from backscroll.store.rank_features import of_memory
from backscroll.store.records import Citation, MemoryRecord, MessageRecord

# A memory is what answers if it is no further from the question than this beyond its message's best sentence.
COSINE_ALLOWANCE = 0.05
MEMORIES_PER_MESSAGE = 3


@dataclass(slots=True)
class LoadedHit:
    fused: FusedHit
    record: MemoryRecord | MessageRecord
    found: ChannelRanks
    text: str
    held: frozenset[str]
    """The stems of the question that `text` holds."""
    status: MemoryStatus = "current"
    chains: set[str] = field(default_factory=set)
    """The lines of versions that it belongs to."""

    @property
    def cosine(self) -> float:
        return self.found.cosine or self.fused.message.cosine

    @property
    def said(self) -> str:
        """Sorts by when it was last said."""
        origins = self.record.sources if isinstance(self.record, MemoryRecord) else [self.record]
        return max(origin.order for origin in origins)


async def load_hits(
    records: Collection, fused_hits: Sequence[FusedHit], request: Recall, query_terms: QueryTerms
) -> list[LoadedHit]:
    if not fused_hits:
        return []
    ids = [fused.id for fused in fused_hits]
    messages, memories, replaced = await asyncio.gather(
        records.get(MessageRecord, ids),
        records.get(MemoryRecord, [id for fused in fused_hits for id in fused.memories]),
        replaced_words(records, ids, request),
    )
    hits = []
    for fused in fused_hits:
        message = messages.get(fused.id)
        # Searches may lag behind a deletion. These reads do not.
        if message is None or message.deleted:
            continue
        stood = (as_it_stood(memories[id], request) for id in fused.memories if id in memories)
        own = [_of_memory(fused, m, request, query_terms) for m in stood if m and _still_cites(m, message)]
        if message.remembered:
            hits += own
        elif message.visible:
            hits += _choose(_of_message(fused, message, replaced.get(fused.id, ()), query_terms), own)
    await _add_successors(records, hits, memories, request, query_terms)
    return hits


async def _add_successors(
    records: Collection,
    hits: list[LoadedHit],
    memories: Mapping[str, MemoryRecord],
    request: Recall,
    query_terms: QueryTerms,
) -> None:
    """Adds the current version of each superseded hit: a correction may share no word with the question."""
    found = {chain for hit in hits if hit.status != "superseded" for chain in hit.chains}
    outdated = {
        memories[id].chain: (hit.fused, id)
        for hit in reversed(hits)
        for id in hit.fused.memories.keys() & memories.keys()
        if memories[id].chain in hit.chains - found
    }
    by_id = {hit.record.id: hit for hit in hits}
    for memory in await current_versions(records, [memories[id] for _, id in outdated.values()], request):
        if source := by_id.get(memory.sources[0].id):
            source.chains.add(memory.chain)
        elif memory.chain in outdated:
            fused, id = outdated[memory.chain]
            ranks = {memory.id: fused.memories[id]}
            heir = replace(fused, id=memory.sources[0].id, features=of_memory(memory), memories=ranks)
            hits.append(_of_memory(heir, memory, request, query_terms))


def _still_cites(memory: MemoryRecord, message: MessageRecord) -> bool:
    return any(source.id == message.id and source.revision == message.revision for source in memory.sources)


def _of_memory(fused: FusedHit, memory: MemoryRecord, request: Recall, query_terms: QueryTerms) -> LoadedHit:
    text = query_terms.excerpt(memory.content)
    held = query_terms.found_in("\n".join([text, *memory.questions]))
    # The memories of one message differ in the signals that are still to come.
    fused = replace(fused, signals=dict(fused.signals))
    return LoadedHit(
        fused, memory, fused.memories[memory.id], text, held, status_of(memory, request), {memory.chain}
    )


def _of_message(
    fused: FusedHit, message: MessageRecord, replaced: Sequence[tuple[str, Citation]], query_terms: QueryTerms
) -> LoadedHit:
    text = query_terms.excerpt(message.visible)
    whole = LoadedHit(fused, message, fused.message, text, query_terms.found_in(text))
    if not replaced:
        return whole
    # It is outdated if the question is about its replaced sentences. Otherwise it is shown without them.
    rest = query_terms.excerpt(without_replaced(message, replaced).visible)
    held = query_terms.found_in(rest)
    gone = query_terms.found_in(" ".join(message.content[slice(*source.span)] for _, source in replaced))
    if len(held) > len(gone):
        return LoadedHit(fused, message, fused.message, rest, held)
    whole.status, whole.chains = "superseded", {chain for chain, _ in replaced}
    return whole


def _choose(message: LoadedHit, memories: Sequence[LoadedHit]) -> list[LoadedHit]:
    """The memories that are what matched, or else the message."""
    answering = [memory for memory in memories if _answers(memory, message)]
    answering.sort(key=lambda memory: (len(memory.held), memory.cosine), reverse=True)
    # A rule's memories are sentences of the message, which says in one piece what several of them would.
    quoted = [memory for memory in answering if not _is_modelled(memory)]
    if not answering or (len(quoted) > 1 and not any("topic" in memory.found.ranks for memory in quoted)):
        return [message]
    return answering[:MEMORIES_PER_MESSAGE]


def _is_modelled(hit: LoadedHit) -> bool:
    return isinstance(hit.record, MemoryRecord) and bool(hit.record.questions)


def _answers(memory: LoadedHit, message: LoadedHit) -> bool:
    if memory.held != message.held:
        return len(memory.held) >= len(message.held)
    if "topic" in memory.found.ranks:
        return True
    if memory.found.cosine:
        return memory.found.cosine >= message.found.cosine - COSINE_ALLOWANCE
    return bool(memory.held)
