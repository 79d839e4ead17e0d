"""Forgetting and deleting a memory. Both touch only what was accepted before them, so a replay does no more."""

from backscroll.ingest.intake import take_in
from backscroll.ingest.repair import repair
from backscroll.ingest.revisions import deleting
from backscroll.ingest.settle import revised, settle
from backscroll.ingest.versions import runs
from backscroll.ingest.workspace import Workspace
from backscroll.model.clock import Stamp, stamp_ms
from backscroll.store.records import ChainRecord, MemoryRecord, Statement


def _stated_before(chain: ChainRecord, memory_id: str, stamp: Stamp) -> list[Statement]:
    return [statement for statement in runs(chain).get(memory_id, []) if statement.revision <= stamp]


async def forget(profile: Workspace, memory: MemoryRecord, stamp: Stamp) -> None:
    def mark(_: str, chain: ChainRecord | None) -> ChainRecord | None:
        if chain is None:
            return None
        ids = {s.id for s in _stated_before(chain, memory.id, stamp) if s.forgotten_at is None}
        forgotten = {"forgotten_at": stamp_ms(stamp)}
        marked = [s.model_copy(update=forgotten) if s.id in ids else s for s in chain.statements]
        return revised(chain, marked) if ids else None

    await settle(profile, list((await profile.records.update(ChainRecord, [memory.chain], mark)).values()))
    await profile.refresh()


async def delete(profile: Workspace, memory: MemoryRecord, stamp: Stamp) -> None:
    """Deletes the memory's source messages, and with them the memory."""
    chain = await profile.records.one(ChainRecord, memory.chain)
    statements = _stated_before(chain, memory.id, stamp) if chain else []
    if not statements:
        return
    sessions = {source.id: source.session_id for statement in statements for source in statement.sources}
    taken = await take_in(profile, [deleting(id, session_id, stamp) for id, session_id in sessions.items()])
    # The id is retired after the messages are gone, or the memory would live on under the next one,
    # and before the chain is mended, or a later version of the same claim would inherit it.
    await _retire(profile, memory)
    await repair(profile, taken.stale)


async def _retire(profile: Workspace, memory: MemoryRecord) -> None:
    def retire(_: str, chain: ChainRecord | None) -> ChainRecord | None:
        if chain is None or memory.id in chain.retired:
            return None
        return chain.but(retired=(*chain.retired, memory.id), unsettled=True)

    await profile.records.update(ChainRecord, [memory.chain], retire)
