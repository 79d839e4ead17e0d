"""Emitting: a chunk's statements join their chains, and the memories that follow are stored and published."""

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence

from backscroll.memories.chain_store import update_chains
from backscroll.memories.chains import is_supported, recited, with_late_statements
from backscroll.memories.context import ProfileContext
from backscroll.memories.markers import live_messages
from backscroll.memories.materialise import materialise, reopen_sources
from backscroll.memories.pages import order_of
from backscroll.memories.verdicts import verdict_for
from backscroll.model.clock import Stamp, stamp_ms
from backscroll.pipeline.classify.directions import as_directed
from backscroll.pipeline.classify.topic_chains import is_overtaken
from backscroll.pipeline.message_records import merge, tombstone_record
from backscroll.store.records import ChainRecord, ChunkRecord, MemoryRecord, MessageRecord, Statement, overlap


async def emit_memories(profile: ProfileContext, chunk: ChunkRecord) -> list[MemoryRecord]:
    """Applies the chunk's stored result, if it has one, and removes the chunk. Safe to repeat.

    Returns the memories that changed.
    """
    memories: list[MemoryRecord] = []
    stored: ChunkRecord | None = chunk
    while stored:
        statements = stored.result or ()
        messages = await live_messages(profile, (source.id for s in statements for source in s.sources))
        dead = [statement for statement in statements if not is_supported(statement, messages)]
        await reopen_sources(profile, dead, messages)
        memories += await materialise(profile, await _add_to_chains(profile, statements, messages))
        if await profile.records.remove([stored]):
            if dead:
                await profile.records.scope.scrub()
            break
        stored = await profile.records.one(ChunkRecord, chunk.id)
    return memories


async def _add_to_chains(
    profile: ProfileContext, statements: Sequence[Statement], messages: Mapping[str, MessageRecord]
) -> list[ChainRecord]:
    """Leaves out those whose source has been edited or deleted since."""
    additions: dict[str, list[Statement]] = defaultdict(list)
    for statement in as_directed([s for s in statements if is_supported(s, messages)], messages):
        additions[statement.chain].append(_as_forgotten(recited(statement, messages), messages))
    overtaken: dict[str, list[Statement]] = {}
    doomed: dict[str, Stamp] = {}

    def add(id: str, stored: ChainRecord | None) -> ChainRecord | None:
        chain = stored or ChainRecord(id=id)
        overtaken[id] = additions[id] if is_overtaken(chain, additions[id]) else []
        if overtaken[id]:
            return None
        known = {statement.id for statement in chain.statements}
        news = []
        for statement in (s.replace(begins="") for s in additions[id] if s.id not in known):
            verdict = verdict_for(chain, statement, additions[id], messages)
            if verdict and verdict.deleted:
                doomed.update((s.id, max(verdict.stamp, s.revision)) for s in statement.sources)
            elif verdict and not verdict.forgotten:
                news.append(statement.replace(forgotten_at=stamp_ms(verdict.stamp)))
            else:
                news.append(statement)
        return with_late_statements(chain, news)

    places = {id: [order_of(statement) for statement in added] for id, added in additions.items()}
    heads = await update_chains(profile.records, additions, add, adding=places)
    # Only a model can tell how they stand to what the other writer filed.
    await reopen_sources(profile, itertools.chain(*overtaken.values()), messages)
    if doomed:
        # They would have gone with the memory, had they been extracted sooner.
        await profile.records.update_existing(
            [messages[id] for id in doomed],
            lambda m: merge(m, tombstone_record(m.id, m.session_id, doomed[m.id])),
        )
        profile.wake("mend")
    return list(heads.values())


def _as_forgotten(statement: Statement, messages: Mapping[str, MessageRecord]) -> Statement:
    """Extracting a forgotten sentence again does not bring it back."""
    times = [
        hidden.at
        for source in statement.sources
        for hidden in messages[source.id].forgotten
        if overlap(hidden.span, source.span)
    ]
    return statement.replace(forgotten_at=max(times)) if times else statement
