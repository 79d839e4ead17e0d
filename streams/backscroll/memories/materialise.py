"""Brings everything that follows from a chain into line with it: memories, the change feed, hidden sentences.

A chain is written as `dirty`, naming every memory that it may give rise to, before any of those is.
The mark is cleared last, by compare-and-set, so a crash or a second writer only means materialising again.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from backscroll.memories.chains import is_current, is_supported, marked_dirty, standing
from backscroll.memories.context import ProfileContext
from backscroll.memories.markers import live_messages
from backscroll.memories.merging import move_merged_statements
from backscroll.memories.versions import derive, to_memory
from backscroll.model.ids import digest
from backscroll.store.indexing import embedded_text
from backscroll.store.records import ChainRecord, Forgotten, MemoryRecord, MessageRecord, Statement


async def reopen_sources(
    profile: ProfileContext, dead: Iterable[Statement], messages: Mapping[str, MessageRecord]
) -> None:
    """Has what is left of each dead statement's sources extracted again."""
    left = {
        source.id: messages[source.id]
        for statement in dead
        for source in statement.sources
        if is_current(source, messages)
    }
    if left:
        await profile.records.update_existing(list(left.values()), lambda m: m.reopen() if m.chunk else None)
        profile.wake("window")


async def materialise(
    profile: ProfileContext, chains: Sequence[ChainRecord], *, scrub: bool = True
) -> list[MemoryRecord]:
    """Drops the chains' dead statements, and stores and publishes their memories. Returns those that changed.

    Without `scrub`, the caller clears the disk of erased text.
    """
    if not chains:
        return []
    # A worker that wakes from a pause may write memories from an outdated chain. It is also the worker
    # that is then cancelled, and only by going on does it learn of that and take them back.
    work = asyncio.ensure_future(_materialise(profile, chains, scrub))
    try:
        return await asyncio.shield(work)
    except asyncio.CancelledError:
        await asyncio.gather(work, return_exceptions=True)
        raise


async def _materialise(
    profile: ProfileContext, chains: Sequence[ChainRecord], scrub: bool
) -> list[MemoryRecord]:
    changed: list[MemoryRecord] = []
    doubted: dict[str, set[str]] = {}
    erased = False
    while chains:
        chains = await move_merged_statements(profile, chains)
        cited = (source.id for chain in chains for s in chain.statements for source in s.sources)
        messages = await live_messages(profile, cited)
        dead = [s for chain in chains for s in chain.statements if not is_supported(s, messages)]
        await reopen_sources(profile, dead, messages)
        erased = erased or bool(dead)

        ready, to_mark = [], []
        for chain in chains:
            kept = standing(chain.statements, messages)
            doubts = doubted.get(chain.id, set())
            redone = chain.replace(published=chain.published | dict.fromkeys(doubts, ""))
            # Marking a chain that is marked already would only make its other writer start again.
            marked = chain.dirty and doubts <= chain.published.keys()
            if tuple(kept) != chain.statements or (doubts and not marked):
                to_mark.append(marked_dirty(redone, kept))
            elif marked:
                ready.append(redone)
        ready += await profile.records.save(to_mark)
        await _hide_forgotten(profile, ready, messages)
        memories, clean = await publish_memories(profile, ready)
        changed += memories

        for chain in ready:
            doubted.setdefault(chain.id, set()).update(chain.published)
        lost = {chain.id for chain in [*ready, *to_mark]} - clean
        doubted = {id: doubted.get(id, set()) for id in lost}
        found = await profile.records.get(ChainRecord, lost)
        chains = [found.get(id) or ChainRecord(id=id) for id in lost]
        # Words that another writer erased meanwhile may have been written again just now.
        left = {statement.id for chain in chains for statement in chain.statements}
        erased = erased or any(s.id not in left for c in ready if c.id in lost for s in c.statements)
    if erased and scrub:
        await profile.records.scope.scrub()
    return changed


async def _hide_forgotten(
    profile: ProfileContext, chains: Sequence[ChainRecord], messages: Mapping[str, MessageRecord]
) -> None:
    spans: dict[str, list[Forgotten]] = defaultdict(list)
    for statement in (statement for chain in chains for statement in chain.statements):
        if statement.forgotten_at is not None:
            for source in statement.sources:
                spans[source.id].append(Forgotten(span=source.span, at=statement.forgotten_at))

    def hide(message: MessageRecord) -> MessageRecord | None:
        known = {hidden.span for hidden in message.forgotten}
        new = [hidden for hidden in spans[message.id] if hidden.span not in known]
        if not new or message.revision != messages[message.id].revision:
            return None
        return message.replace(forgotten=(*message.forgotten, *new), embedded="")

    if await profile.records.update_existing([messages[id] for id in spans], hide):
        profile.wake("embed")


async def publish_memories(
    profile: ProfileContext, chains: Sequence[ChainRecord]
) -> tuple[list[MemoryRecord], set[str]]:
    """Stores and publishes the chains' memories. Returns those that changed, and the clean chains' ids."""
    derived = {chain.id: derive(chain) for chain in chains}
    wanted = {memory.id: memory for memories in derived.values() for memory in memories}
    digests = {id: digest(memory.to_json()) for id, memory in wanted.items()}
    changed = [
        id for chain in chains for id, published in chain.published.items() if published != digests.get(id)
    ]

    def refresh(id: str, stored: MemoryRecord | None) -> MemoryRecord:
        same_text = stored is not None and embedded_text(stored) == embedded_text(wanted[id])
        return wanted[id].replace(embedded=stored.embedded if stored and same_text else "")

    stored = await profile.records.update(MemoryRecord, [id for id in changed if id in wanted], refresh)
    while unwanted := await profile.records.get(MemoryRecord, [id for id in changed if id not in wanted]):
        await profile.records.remove(list(unwanted.values()))
    if changed:
        await profile.outbox.publish(
            profile.ref, {id: to_memory(wanted[id]) if id in wanted else None for id in changed}
        )

    clean = [
        chain.replace(dirty=False, published={memory.id: digests[memory.id] for memory in derived[chain.id]})
        for chain in chains
    ]
    needed = {chain.id for chain in clean if chain.statements or chain.retired or chain.merged}
    kept = await profile.records.save([chain for chain in clean if chain.id in needed])
    gone = await profile.records.remove([chain for chain in clean if chain.id not in needed])
    return list(stored.values()), {chain.id for chain in [*kept, *gone]}
