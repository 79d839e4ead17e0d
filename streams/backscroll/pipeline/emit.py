"""Adds statements to their chains, where they restate or replace what is there."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from backscroll.memories.chains import is_supported, with_late_statements
from backscroll.memories.context import ProfileContext
from backscroll.memories.markers import live_messages
from backscroll.memories.materialise import materialise, reopen_sources
from backscroll.store.records import ChainRecord, ChunkRecord, MessageRecord, Statement


async def emit_memories(profile: ProfileContext, chunk: ChunkRecord) -> None:
    """Applies the chunk's stored result, if it has one, and removes the chunk."""
    while True:
        whole = await add_statements(profile, chunk.result or ())
        if await profile.records.remove([chunk]):
            if not whole:
                await profile.records.scope.scrub()
            return
        if (changed := await profile.records.one(ChunkRecord, chunk.id)) is None:
            return
        chunk = changed


async def add_statements(profile: ProfileContext, statements: Sequence[Statement]) -> bool:
    """Safe to repeat. Returns False if some were left out because a source has been edited or deleted."""
    if not statements:
        return True
    messages = await live_messages(profile, (source.id for s in statements for source in s.sources))
    dead = [statement for statement in statements if not is_supported(statement, messages)]
    await reopen_sources(profile, dead, messages)

    additions: dict[str, list[Statement]] = defaultdict(list)
    for statement in statements:
        if is_supported(statement, messages):
            additions[statement.chain].append(_as_forgotten(statement, messages))

    def add(id: str, stored: ChainRecord | None) -> ChainRecord | None:
        chain = stored or ChainRecord(id=id)
        known = {statement.id for statement in chain.statements}
        return with_late_statements(
            chain, [statement for statement in additions[id] if statement.id not in known]
        )

    chains = await profile.records.update(ChainRecord, additions, add)
    await materialise(profile, list(chains.values()))
    return not dead


def _as_forgotten(statement: Statement, messages: Mapping[str, MessageRecord]) -> Statement:
    """Extracting a forgotten sentence again does not bring it back."""
    times = [
        hidden.at
        for source in statement.sources
        for hidden in messages[source.id].forgotten
        if hidden.span[0] < source.span[1] and source.span[0] < hidden.span[1]
    ]
    return statement.replace(forgotten_at=max(times)) if times else statement
