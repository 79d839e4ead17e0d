"""Forgetting and deleting a memory. Each touches only what was accepted before it, replayed or not."""

from backscroll.lifecycle.propagate import propagate_changes, recover_on_failure, rematerialise
from backscroll.memories.chain_store import read_chains, update_chains
from backscroll.memories.chains import marked_dirty
from backscroll.memories.context import ProfileContext
from backscroll.memories.markers import live_messages
from backscroll.memories.selection import Selection
from backscroll.memories.versions import version_runs
from backscroll.memories.views import view_of
from backscroll.model.clock import Stamp, stamp_ms
from backscroll.model.filters import Seal
from backscroll.model.requests import DeleteSource
from backscroll.pipeline.deduplicate import store_deduplicated
from backscroll.pipeline.message_records import tombstone_record
from backscroll.store.records import ChainRecord, MemoryRecord, MessageRecord, Statement


def stated_before(
    chain: ChainRecord, memory_id: str, stamp: Stamp, seal: Seal | None = None
) -> list[Statement]:
    """Under a seal, only those that the caller can see."""
    runs = view_of(chain, Selection(seal).shows).runs if seal else version_runs(chain)
    return [statement for statement in runs.get(memory_id, []) if statement.revision <= stamp]


async def forget(
    profile: ProfileContext, memory: MemoryRecord, stamp: Stamp, seal: Seal | None = None
) -> None:
    def mark(_: str, chain: ChainRecord | None) -> ChainRecord | None:
        if chain is None or chain.forgets.get(memory.id, "") >= stamp:
            return None
        ids = {s.id for s in stated_before(chain, memory.id, stamp, seal) if s.forgotten_at is None}
        marked = [s.replace(forgotten_at=stamp_ms(stamp)) if s.id in ids else s for s in chain.statements]
        return marked_dirty(chain.replace(forgets=chain.forgets | {memory.id: stamp}), marked)

    with recover_on_failure(profile):
        chains = await update_chains(profile.records, [memory.chain], mark)
        await rematerialise(profile, list(chains.values()))
    await profile.refresh()


async def forget_message(profile: ProfileContext, message_id: str, stamp: Stamp) -> bool:
    """Returns whether there was such a message."""

    def hide(message: MessageRecord) -> MessageRecord | None:
        if message.deleted or message.forgotten_at is not None or message.accepted > stamp:
            return None
        return message.wholly_forgotten(stamp_ms(stamp)).replace(stale=True)

    found = list((await live_messages(profile, [message_id])).values())
    with recover_on_failure(profile):
        stored = (await profile.records.update_existing(found, hide)).values()
        await propagate_changes(profile, [message for message in stored if message.stale], scrub=False)
    return any(message.forgotten_at is not None for message in stored)


async def delete(profile: ProfileContext, memory: MemoryRecord, stamp: Stamp) -> None:
    """Deletes the memory's source messages, and with them the memory."""

    # Noted first, so that whoever updates the chain retires the id, and no later version inherits it.
    def doom(_: str, chain: ChainRecord | None) -> ChainRecord | None:
        stated = tuple(s.id for s in stated_before(chain, memory.id, stamp)) if chain else ()
        return (
            chain.replace(pending_deletion=chain.pending_deletion | {memory.id: stated})
            if chain and stated
            else None
        )

    await update_chains(profile.records, [memory.chain], doom)
    chain = (await read_chains(profile.records, [memory.chain])).get(memory.chain)
    if chain is None:
        return
    sessions = {
        source.id: source.session_id
        for statement in stated_before(chain, memory.id, stamp)
        for source in statement.sources
    }
    # A replay into a restored store can come to this deletion before the memory has been extracted again.
    deletions = [DeleteSource(session_id=session, external_id=id) for id, session in sessions.items()]
    await profile.outbox.journal(profile.ref, deletions, stamp)
    with recover_on_failure(profile):
        result = await store_deduplicated(
            profile, [tombstone_record(id, session, stamp) for id, session in sessions.items()]
        )
        await propagate_changes(profile, result.stale)
