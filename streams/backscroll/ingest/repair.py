"""Carries an edit or a deletion through to everything that was derived from the old words."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from backscroll.ingest.catalog import unregister
from backscroll.ingest.markers import drop_erased, live_messages, mark_deleted, read_markers
from backscroll.ingest.settle import settle
from backscroll.ingest.supersede import apply_chunk
from backscroll.ingest.workspace import Workspace
from backscroll.model.clock import Stamp
from backscroll.store import tags
from backscroll.store.collection import PAGE
from backscroll.store.interface import Where
from backscroll.store.records import ChainRecord, ChunkRecord, MarkerRecord, MessageRecord


@contextmanager
def mending(profile: Workspace) -> Iterator[None]:
    """Has the background finish a change that fails halfway, in case its caller does not ask again."""
    try:
        yield
    except BaseException:
        profile.wake("mend")
        raise


async def repair(profile: Workspace, stale: Sequence[MessageRecord], *, scrub: bool = True) -> None:
    """Mends what cites these edited or deleted messages."""
    if not stale:
        return
    for start in range(0, len(stale), PAGE):
        await _mend_derived(profile, [tags.cites(message.id) for message in stale[start : start + PAGE]])
    if scrub:
        await profile.records.scope.scrub()
    mended = {message.id: (message.revision, message.reread) for message in stale}
    await profile.records.amend(
        stale, lambda m: m.but(stale=False) if m.stale and (m.revision, m.reread) == mended[m.id] else None
    )
    await profile.refresh()


async def erase(profile: Workspace, session_id: str | None, stamp: Stamp) -> None:
    """Deletes a session, or with None the profile."""
    with mending(profile):
        await sweep(profile, await mark_deleted(profile, session_id, stamp))


async def sweep(profile: Workspace, marker: MarkerRecord) -> None:
    """Erases what the marker of a deleted session or profile covers."""
    if not marker.unswept:
        return
    within = [] if marker.session_id is None else [tags.session(marker.session_id)]
    scope = profile.records.scope
    if marker.accepted:
        await scope.sweep(Where("message", within, accepted_until=marker.accepted))
    if marker.inherited:
        await profile.refresh()
        async for messages in profile.records.pages(MessageRecord, *within):
            await drop_erased(
                profile, messages, await read_markers(profile, (m.session_id for m in messages))
            )
    await _mend_derived(profile, within)
    if marker.session_id is None and marker.accepted:
        await _drop_markers(profile, marker)
        await unregister(profile, marker.accepted)
    await scope.scrub()
    await profile.records.save([marker.but(unswept=False)])
    await profile.refresh()


async def mend_turn(profile: Workspace) -> float | None:
    """Finishes the repairs and sweeps that a crash interrupted."""
    await profile.refresh()
    for marker in (markers := await profile.records.scan(MarkerRecord, tags.DUE_MEND)):
        await sweep(profile, marker)
    await repair(profile, messages := await profile.records.scan(MessageRecord, tags.DUE_MEND))
    if chains := await profile.records.scan(ChainRecord, tags.DUE_MEND):
        await settle(profile, chains, scrub=False)
        await profile.records.scope.scrub()
    return 0 if markers or messages or chains else None


async def _mend_derived(profile: Workspace, any_of: Sequence[str]) -> None:
    """Mends what has any of these tags, or with none everything."""
    # A chain that an interrupted attempt left unsettled has lost the tag, and its memories may not have gone.
    within = [[*any_of, tags.DUE_MEND]] if any_of else []
    await profile.refresh()
    async for chunks in profile.records.pages(ChunkRecord, *within):
        for chunk in chunks:
            await _mend_chunk(profile, chunk)
    async for chains in profile.records.pages(ChainRecord, *within):
        await settle(profile, chains, scrub=False)


async def _mend_chunk(profile: Workspace, chunk: ChunkRecord) -> None:
    """A stored result holds the old words until it is applied, and a failure may have been theirs."""
    if chunk.result is not None or not await live_messages(profile, (m.id for m in chunk.members)):
        await apply_chunk(profile, chunk)
    elif chunk.failed:
        await retry_chunks(profile, [chunk])


async def retry_chunks(profile: Workspace, chunks: Sequence[ChunkRecord]) -> None:
    await profile.records.amend(
        chunks, lambda c: c.but(failed=False, attempts=0, problem=None) if c.failed else None
    )
    await profile.outbox.announce(profile.ref, [chunk.id for chunk in chunks])


async def _drop_markers(profile: Workspace, deletion: MarkerRecord) -> None:
    """The profile's marker makes the earlier ones needless, and those of sessions hold their names."""

    def is_needless(marker: MarkerRecord) -> bool:
        written = max(marker.accepted, marker.inherited.restored if marker.inherited else "")
        return marker.session_id is not None and written < deletion.accepted

    await profile.refresh()
    async for markers in profile.records.pages(MarkerRecord):
        await profile.records.remove(list(filter(is_needless, markers)))
    async for chains in profile.records.pages(ChainRecord):
        await profile.records.remove([chain for chain in chains if not (chain.statements or chain.unsettled)])
