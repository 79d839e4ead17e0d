"""Takes pending chunks through extraction. A result is stored once and only then applied."""

import asyncio
import logging
from collections.abc import Sequence
from typing import Any
from weakref import WeakValueDictionary

from backscroll.inference.errors import ModelMisconfigured
from backscroll.memories.context import ProfileContext
from backscroll.memories.markers import live_messages, read_markers
from backscroll.model.clock import Stamp
from backscroll.model.errors import Unavailable, explain
from backscroll.pipeline.emit import emit_memories
from backscroll.pipeline.extract.extractor import ChunkMessages, Extractor
from backscroll.pipeline.window import claim
from backscroll.store import tags
from backscroll.store.records import ChunkRecord
from backscroll.tasks import stopping

ATTEMPTS = 3

# In a profile's queue, the chunks of `remember` come before this position and all others after it.
_NOTES_END = "1"

log = logging.getLogger(__name__)

_note_locks: WeakValueDictionary[tuple[asyncio.AbstractEventLoop, str], asyncio.Lock] = WeakValueDictionary()


async def extract_chunks(profile: ProfileContext, extractor: Extractor[Any]) -> float | None:
    """Works through a few chunks. Returns 0 if there may be more, else None."""
    await profile.catch_up()
    chunks = await profile.records.scan(ChunkRecord, tags.DUE_EXTRACT, limit=extractor.chunks_at_once)
    others = [chunk for chunk in chunks if chunk.position >= _NOTES_END]
    if len(others) < len(chunks):
        await extract_notes(profile, extractor)
    failed = await _work_through(profile, extractor, others)
    return 0 if failed or len(others) < len(chunks) or len(chunks) == extractor.chunks_at_once else None


async def extract_notes(profile: ProfileContext, extractor: Extractor[Any]) -> None:
    """Works through what waits to be remembered, in order.

    Safe beside a turn, so that whoever waits for a `remember` need not wait for a backfill or a back-off.
    """
    async with _note_locks.setdefault((asyncio.get_running_loop(), profile.ref.scope), asyncio.Lock()):
        await profile.refresh()
        notes = await profile.records.scan(ChunkRecord, tags.DUE_EXTRACT, before=_NOTES_END)
        await _work_through(profile, extractor, notes)


async def _work_through(
    profile: ProfileContext, extractor: Extractor[Any], chunks: Sequence[ChunkRecord]
) -> bool:
    """Drafts them all at once, and finishes them in order. Returns whether any failed."""
    if not chunks:
        return False
    flushed = (await read_markers(profile)).flushed
    drafts = [asyncio.create_task(_draft(profile, extractor, chunk)) for chunk in chunks]
    failed = False
    async with stopping(drafts):
        for chunk, draft in zip(chunks, drafts, strict=True):
            try:
                await _finish(profile, extractor, chunk, await draft)
            except Unavailable as error:
                await _note_outage(profile, chunk, error, flushed)
                raise
            except Exception as error:
                await _note_failure(profile, chunk, error)
                failed = True
    return failed


async def _draft(profile: ProfileContext, extractor: Extractor[Any], chunk: ChunkRecord) -> Any | None:
    """None if there is nothing left to extract."""
    if chunk.result is not None:
        return None
    member_ids = [member.id for member in chunk.members]
    live = await live_messages(profile, [*member_ids, *chunk.context])
    # The writer that stored the chunk may have stopped before it claimed them all.
    members = await claim(
        profile, [chunk], [live[id] for id in member_ids if id in live], modelled=extractor.modelled
    )
    messages = [members[id] for id in member_ids if id in members and members[id].chunk == chunk.id]
    if not messages:
        return None
    context = sorted((live[id] for id in chunk.context if id in live), key=lambda m: m.position)
    return await extractor.extract(profile, ChunkMessages(messages, context))


async def _finish(profile: ProfileContext, extractor: Extractor[Any], chunk: ChunkRecord, draft: Any) -> None:
    if draft is not None and (statements := tuple(await extractor.classify(profile, draft))):
        # To the front of its part of the queue ("-" sorts before digits): after a crash, no other chunk
        # may be placed until these statements are there to be seen.
        note = {"result": statements, "problem": None, "starts": f"{chunk.starts[0]}-"}
        stored = await profile.records.update_existing(
            [chunk], lambda c: c.replace(**note) if c.result is None else None
        )
        if chunk.id not in stored:
            return
        chunk = stored[chunk.id]
    await emit_memories(profile, chunk)


async def _note_outage(
    profile: ProfileContext, chunk: ChunkRecord, error: Unavailable, flushed: Stamp
) -> None:
    """Leaves the reason where `status` finds it, whichever process serves that."""
    note = {
        "problem": str(error),
        "blocked_since": flushed if isinstance(error, ModelMisconfigured) else None,
    }
    await profile.records.update_existing(
        [chunk], lambda c: c.replace(**note) if c.replace(**note) != c else None
    )


async def _note_failure(profile: ProfileContext, chunk: ChunkRecord, error: Exception) -> None:
    problem = explain(error)
    log.warning("chunk %s, attempt %d of %d: %s", chunk.id, chunk.attempts + 1, ATTEMPTS, problem)
    await profile.records.update_existing(
        [chunk],
        lambda c: c.replace(
            attempts=c.attempts + 1, failed=c.attempts + 1 >= ATTEMPTS, problem=problem, blocked_since=None
        ),
    )
