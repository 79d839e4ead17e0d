"""Forgetting and deleting a memory. Each touches only what was accepted before it, replayed or not."""

from backscroll.lifecycle.propagate import mending, repair
from backscroll.memories.chains import revised
from backscroll.memories.context import Workspace
from backscroll.memories.materialise import settle
from backscroll.memories.versions import runs
from backscroll.model.clock import Stamp, stamp_ms
from backscroll.pipeline.deduplicate import take_in
from backscroll.pipeline.message_records import deleting
from backscroll.store.records import ChainRecord, MemoryRecord, Statement


def _stated_before(chain: ChainRecord, memory_id: str, stamp: Stamp) -> list[Statement]:
    return [statement for statement in runs(chain).get(memory_id, []) if statement.revision <= stamp]


async def forget(profile: Workspace, memory: MemoryRecord, stamp: Stamp) -> None:
    def mark(_: str, chain: ChainRecord | None) -> ChainRecord | None:
        if chain is None or chain.forgets.get(memory.id, "") >= stamp:
            return None
        ids = {s.id for s in _stated_before(chain, memory.id, stamp) if s.forgotten_at is None}
        marked = [s.but(forgotten_at=stamp_ms(stamp)) if s.id in ids else s for s in chain.statements]
        return revised(chain.but(forgets=chain.forgets | {memory.id: stamp}), marked)

    with mending(profile):
        chains = await profile.records.update(ChainRecord, [memory.chain], mark)
        await settle(profile, list(chains.values()))
    await profile.refresh()


async def delete(profile: Workspace, memory: MemoryRecord, stamp: Stamp) -> None:
    """Deletes the memory's source messages, and with them the memory."""

    # Noted first, so that whoever mends the chain retires the id, and no later version inherits it.
    def doom(_: str, chain: ChainRecord | None) -> ChainRecord | None:
        stated = tuple(s.id for s in _stated_before(chain, memory.id, stamp)) if chain else ()
        return chain.but(doomed=chain.doomed | {memory.id: stated}) if chain and stated else None

    chain = (await profile.records.update(ChainRecord, [memory.chain], doom)).get(memory.chain)
    if chain is None:
        return
    sessions = {
        source.id: source.session_id
        for statement in _stated_before(chain, memory.id, stamp)
        for source in statement.sources
    }
    with mending(profile):
        taken = await take_in(profile, [deleting(id, session, stamp) for id, session in sessions.items()])
        await repair(profile, taken.stale)
