"""Brings everything that follows from a chain into line with it: memories, the change feed, hidden sentences.

A chain is written as `dirty`, naming every memory that it may give rise to, before any of those is.
The mark is cleared last, by compare-and-set, so a crash or a second writer only means materialising again.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from backscroll.memories.chain_store import read_excerpts, save_clean
from backscroll.memories.chains import is_current, is_supported, marked_dirty, standing
from backscroll.memories.context import ProfileContext
from backscroll.memories.excerpts import Excerpt
from backscroll.memories.markers import live_messages
from backscroll.memories.merging import move_merged_statements
from backscroll.memories.verdicts import last_revised
from backscroll.memories.versions import memories_of, to_memory, version_runs
from backscroll.model.ids import digest
from backscroll.store.indexing import embedded_text
from backscroll.store.records import ChainRecord, Forgotten, MemoryRecord, MessageRecord, Statement


async def reopen_sources(
    profile: ProfileContext, dropped: Iterable[Statement], messages: Mapping[str, MessageRecord]
) -> None:
    """Has what is left of each dropped statement's sources extracted again."""
    left = {
        source.id: messages[source.id]
        for statement in dropped
        for source in statement.sources
        if is_current(source, messages)
    }
    if left:
        await profile.records.update_existing(list(left.values()), lambda m: m.reopen() if m.chunk else None)
        profile.wake("window")


async def materialise(
    profile: ProfileContext, heads: Sequence[ChainRecord], *, scrub: bool = True, recheck: bool = False
) -> list[MemoryRecord]:
    """Drops the chains' dead statements, and stores and publishes their memories. Returns those that changed.

    Only with `recheck` does it look for dead statements in a long chain's pages.
    Without `scrub`, the caller clears the disk of erased text.
    """
    if not heads:
        return []
    # A worker that wakes from a pause may write memories from an outdated chain. It is also the worker
    # that is then cancelled, and only by going on does it learn of that and take them back.
    work = asyncio.ensure_future(_materialise(profile, heads, scrub, recheck))
    try:
        return await asyncio.shield(work)
    except asyncio.CancelledError:
        await asyncio.gather(work, return_exceptions=True)
        raise


async def _materialise(
    profile: ProfileContext, heads: Sequence[ChainRecord], scrub: bool, recheck: bool
) -> list[MemoryRecord]:
    changed: list[MemoryRecord] = []
    doubted: dict[str, set[str]] = {}
    unchecked = {head.id for head in heads} if recheck else set()
    erased = False
    while heads:
        heads = await move_merged_statements(profile, heads)
        excerpts = await read_excerpts(profile.records, heads, {head.id: () for head in heads})
        checked = [statement for excerpt in excerpts for statement in excerpt.to_check]
        messages = await live_messages(profile, (source.id for s in checked for source in s.sources))
        dead = [statement for statement in checked if not is_supported(statement, messages)]
        await reopen_sources(profile, dead, messages)
        erased = erased or bool(dead)

        ready, to_mark, to_recheck = [], [], []
        for excerpt in excerpts:
            head, chain = excerpt.head, excerpt.chain
            kept = standing(excerpt.to_check, messages)
            is_outdated = tuple(kept) != excerpt.to_check
            doubts = doubted.get(head.id, set())
            published = head.published | dict.fromkeys(doubts, "")
            # Marking a chain that is marked already would only make its other writer start again.
            marked = head.dirty and doubts <= head.published.keys()
            if (
                (head.pages and head.id in unchecked)
                or (chain.pages and is_outdated)
                or excerpt.lacks(published)
            ):
                # Stored, so that a quicker writer does the work instead of making this one start again.
                to_recheck.append(head.replace(published=published, dirty=True, recheck=True))
            elif is_outdated or (doubts and not marked):
                kept = kept if is_outdated else list(chain.statements)
                chain = chain.replace(published=published, revised=last_revised(chain, messages))
                to_mark.append(excerpt.changed_to(marked_dirty(chain, kept)))
            elif marked:
                ready.append(excerpt.changed_to(chain.replace(published=published)))
        saved = {h.id for h in await profile.records.save([*to_recheck, *(e.head for e in to_mark)])}
        unchecked -= saved
        ready += (excerpt for excerpt in to_mark if excerpt.head.id in saved)
        await _hide_forgotten(profile, [excerpt.head for excerpt in ready], messages)
        memories, published_heads = await publish_memories(profile, ready)
        changed += memories
        clean, took_back = await save_clean(profile.records, published_heads)

        for excerpt in ready:
            doubted.setdefault(excerpt.head.id, set()).update(excerpt.head.published)
        lost = {head.id for head in [*to_recheck, *(e.head for e in [*ready, *to_mark])]} - clean
        doubted = {id: doubted.get(id, set()) for id in lost}
        found = await profile.records.get(ChainRecord, lost)
        heads = [found.get(id) or ChainRecord(id=id) for id in lost]
        # Words that another writer erased meanwhile may have been written again just now.
        left = {statement.id for head in heads for statement in head.statements}
        stale = (s for excerpt in ready if excerpt.head.id in lost for s in excerpt.chain.statements)
        erased = erased or took_back or any(statement.id not in left for statement in stale)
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
    profile: ProfileContext, excerpts: Sequence[Excerpt]
) -> tuple[list[MemoryRecord], list[ChainRecord]]:
    """Stores and publishes the chains' memories. Returns those that changed, and the heads that say so."""
    heads = [excerpt.head for excerpt in excerpts]
    derived = {e.head.id: memories_of(version_runs(e.chain), e.head.published) for e in excerpts}
    wanted = {memory.id: memory for memories in derived.values() for memory in memories}
    digests = {id: digest(memory.to_json()) for id, memory in wanted.items()}
    changed = [
        id for head in heads for id, published in head.published.items() if published != digests.get(id)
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
    return list(stored.values()), [
        head.replace(published={memory.id: digests[memory.id] for memory in derived[head.id]})
        for head in heads
    ]
