"""Carries an edit or a deletion through to everything that was derived from the old words."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from backscroll.batching import batched
from backscroll.memories.chain_store import drop_unnamed, heads_of
from backscroll.memories.context import ProfileContext
from backscroll.memories.markers import live_messages
from backscroll.memories.materialise import materialise
from backscroll.pipeline.emit import emit_memories
from backscroll.store import tags
from backscroll.store.collection import PAGE
from backscroll.store.records import ChainRecord, ChunkRecord, MessageRecord


@contextmanager
def recover_on_failure(profile: ProfileContext) -> Iterator[None]:
    """Has the background finish a change that fails halfway, in case its caller does not ask again."""
    try:
        yield
    except BaseException:
        profile.wake("mend")
        raise


async def propagate_changes(
    profile: ProfileContext, stale: Sequence[MessageRecord], *, scrub: bool = True
) -> None:
    """Updates what cites these edited or deleted messages."""
    if not stale:
        return
    for page in batched(stale, PAGE):
        await propagate_to_tagged(profile, [tags.cites(message.id) for message in page])
    if scrub:
        await profile.records.scope.scrub()
    mended = {message.id: (message.revision, message.reread) for message in stale}
    await profile.records.remove([message for message in stale if message.transient])
    await profile.records.update_existing(
        [message for message in stale if not message.transient],
        lambda m: m.replace(stale=False) if m.stale and (m.revision, m.reread) == mended[m.id] else None,
    )
    await profile.refresh()


async def propagate_to_tagged(profile: ProfileContext, any_of: Sequence[str]) -> None:
    """Updates what has any of these tags, or with none everything."""
    # A chain that an interrupted attempt left dirty has lost the tag, and its memories may not have gone.
    within = [[*any_of, tags.DUE_RECOVERY]] if any_of else []
    await profile.refresh()
    async for chunks in profile.records.pages(ChunkRecord, *within):
        for chunk in chunks:
            await _update_chunk(profile, chunk)
    async for found in profile.records.pages(ChainRecord, *within):
        await rematerialise(profile, await heads_of(profile.records, found), scrub=False, recheck=True)
        await drop_unnamed(profile.records, found)


async def rematerialise(
    profile: ProfileContext, heads: Sequence[ChainRecord], *, scrub: bool = True, recheck: bool = False
) -> None:
    """`materialise`, for a change from outside the pipeline, which has no channel to the embedding stage."""
    if await materialise(profile, heads, scrub=scrub, recheck=recheck):
        profile.wake("embed")


async def emit_out_of_band(profile: ProfileContext, chunk: ChunkRecord) -> None:
    """`emit_memories`, likewise."""
    if await emit_memories(profile, chunk):
        profile.wake("embed")


async def _update_chunk(profile: ProfileContext, chunk: ChunkRecord) -> None:
    """A stored result holds the old words until it is applied, and a failure may have been theirs."""
    if chunk.result is not None or not await live_messages(profile, (m.id for m in chunk.members)):
        await emit_out_of_band(profile, chunk)
    elif chunk.failed:
        await retry_chunks(profile, [chunk])


async def retry_chunks(profile: ProfileContext, chunks: Sequence[ChunkRecord]) -> None:
    await profile.records.update_existing(
        chunks, lambda c: c.replace(failed=False, attempts=0, problem=None) if c.failed else None
    )
    await profile.outbox.announce(profile.ref, [chunk.id for chunk in chunks])
