"""Forgetting and deleting a memory. Each touches only what was accepted before it, replayed or not."""

from backscroll.lifecycle.propagate import propagate_changes, recover_on_failure, rematerialise
from backscroll.lifecycle.stated import gone, mark_sources, read_stated, stated_before
from backscroll.memories.chain_store import read_chains, update_chains
from backscroll.memories.chains import marked_dirty
from backscroll.memories.context import ProfileContext
from backscroll.memories.markers import live_messages
from backscroll.memories.verdicts import last_revised, new_verdict
from backscroll.model.clock import Stamp, stamp_ms
from backscroll.model.filters import Seal
from backscroll.model.requests import DeleteSource
from backscroll.pipeline.deduplicate import store_deduplicated
from backscroll.pipeline.message_records import tombstone_record
from backscroll.store.records import (
    ChainRecord,
    Forgotten,
    MemoryRecord,
    MessageRecord,
    Span,
    Statement,
    Verdict,
)


async def forget(
    profile: ProfileContext, memory: MemoryRecord, stamp: Stamp, seal: Seal | None = None
) -> None:
    """Raises `NotFound` unless the memory is forgotten by it, or was when it was first applied."""
    stated = await read_stated(profile, memory, stamp, seal)
    at, revised = stamp_ms(stamp), stated.revised
    verdict: Verdict | None = None

    def mark(_: str, chain: ChainRecord | None) -> ChainRecord | None:
        nonlocal verdict
        verdict = None
        if chain and chain.forgets.get(memory.id, "") >= stamp:
            return None
        if not (chain and (run := stated_before(chain, memory.id, stamp, revised, seal))):
            raise gone(memory)
        verdict = new_verdict(
            chain, run, stamp, max(revised, chain.revised), deleted=False, sealed=bool(seal)
        )
        return _forgetting(chain.replace(forgets=chain.forgets | {memory.id: stamp}), run, verdict)

    def hide(message: MessageRecord, span: Span) -> MessageRecord:
        return message.replace(forgotten=(Forgotten(span=span, at=at), *message.forgotten))

    def mark_again(_: str, chain: ChainRecord | None) -> ChainRecord | None:
        assert verdict
        chain = chain or ChainRecord(id=memory.chain)
        again = [s for s in chain.statements if s.claim == verdict.claim and s.latest.id in stated.messages]
        return _forgetting(chain, again, verdict.replace(revised=revised))

    with recover_on_failure(profile):
        chains = await update_chains(profile.records, [memory.chain], mark)
        # An edit that came in between may have been extracted before the words were hidden.
        if verdict and (revised := await mark_sources(profile, stated, hide)) > verdict.revised:
            chains = await update_chains(profile.records, [memory.chain], mark_again)
        profile.wake("embed")
        await rematerialise(profile, list(chains.values()))
    await profile.refresh()


def _forgetting(chain: ChainRecord, run: list[Statement], verdict: Verdict) -> ChainRecord:
    ids = {statement.id for statement in run if statement.forgotten_at is None}
    marked = [s.replace(forgotten_at=stamp_ms(verdict.stamp)) if s.id in ids else s for s in chain.statements]
    return marked_dirty(chain.replace(verdicts=(*chain.verdicts, verdict)) if ids else chain, marked)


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
    """Deletes the memory's source messages, and with them the memory. Raises `NotFound` if it has none."""
    chain = (await read_chains(profile.records, [memory.chain])).get(memory.chain)
    run = stated_before(chain, memory.id, stamp)
    messages = await live_messages(profile, (source.id for s in run for source in s.sources))
    revised = last_revised(chain, messages) if chain else ""

    # Noted first, so that whoever updates the chain retires the id, and no later version inherits it.
    def doom(_: str, chain: ChainRecord | None) -> ChainRecord:
        run[:] = stated_before(chain, memory.id, stamp, revised)
        if not (chain and run):
            raise gone(memory)
        verdict = new_verdict(chain, run, stamp, max(revised, chain.revised), deleted=True, sealed=False)
        return chain.replace(
            pending_deletion=chain.pending_deletion | {memory.id: tuple(s.id for s in run)},
            verdicts=chain.verdicts if verdict in chain.verdicts else (*chain.verdicts, verdict),
        )

    await update_chains(profile.records, [memory.chain], doom)
    sessions = {source.id: source.session_id for statement in run for source in statement.sources}
    # A replay into a restored store can come to this deletion before the memory has been extracted again.
    deletions = [DeleteSource(session_id=session, external_id=id) for id, session in sessions.items()]
    await profile.outbox.journal(profile.ref, deletions, stamp)
    with recover_on_failure(profile):
        result = await store_deduplicated(
            profile, [tombstone_record(id, session, stamp) for id, session in sessions.items()]
        )
        await propagate_changes(profile, result.stale)
