"""Takes pending chunks through extraction, verification and classification, and stores each result once."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from backscroll.inference.errors import ModelMisconfigured
from backscroll.memories.context import ProfileContext
from backscroll.memories.markers import live_messages, read_markers
from backscroll.model.clock import Stamp
from backscroll.model.errors import Unavailable, explain
from backscroll.pipeline.extract.extractor import ChunkMessages, Extractor
from backscroll.pipeline.window import claim
from backscroll.store import tags
from backscroll.store.collection import PAGE
from backscroll.store.records import ChunkRecord
from backscroll.tasks import stopping

ATTEMPTS = 3

# A profile's chunks sort by position: those of `remember` ("0…"), those with a result ("1-"), then the rest.
_NOTES_END = "1"
_URGENT_END = "1."

Emit = Callable[[ProfileContext, ChunkRecord], Awaitable[object]]
"""Returns once the chunk's memories are stored."""

log = logging.getLogger(__name__)


async def extract_chunks(
    profile: ProfileContext, extractor: Extractor[Any], chunk_ids: Sequence[str], emit: Emit
) -> float | None:
    """Works through those of the chunks that are still pending. Returns 0 if one needs another attempt."""
    # These go first, wherever their ids are in the queue: someone waits for a `remember`, and a result that
    # a crash left unapplied must be there to classify the others against.
    urgent = await profile.records.scan(ChunkRecord, tags.DUE_EXTRACT, before=_URGENT_END)
    stored = await profile.records.get(ChunkRecord, [*(chunk.id for chunk in urgent), *chunk_ids])
    chunks = sorted((c for c in stored.values() if not c.failed), key=lambda chunk: chunk.position)
    others = [chunk for chunk in chunks if chunk.position >= _NOTES_END]
    failed = len(others) < len(chunks) and await extract_notes(profile, extractor, emit)
    failed = await _work_through(profile, extractor, others, emit) or failed
    if extractor.modelled:
        profile.wake("consolidate")
    return 0 if failed else None


async def extract_notes(profile: ProfileContext, extractor: Extractor[Any], emit: Emit) -> bool:
    """Works through what waits to be remembered, in order. Returns whether any is left.

    Safe beside the stage, so that whoever waits for a `remember` need not wait for a backfill or a back-off.
    """
    async with profile.lock("notes"):
        await profile.refresh()
        notes = await profile.records.scan(ChunkRecord, tags.DUE_EXTRACT, before=_NOTES_END)
        return await _work_through(profile, extractor, notes, emit) or len(notes) == PAGE


async def _work_through(
    profile: ProfileContext, extractor: Extractor[Any], chunks: Sequence[ChunkRecord], emit: Emit
) -> bool:
    """Extracts and verifies them all at once, then classifies and emits each in order.

    Returns whether any failed.
    """
    if not chunks:
        return False
    flushed = (await read_markers(profile)).flushed
    extractions = [asyncio.create_task(_extract(profile, extractor, chunk)) for chunk in chunks]
    failed = False
    async with stopping(extractions):
        for chunk, extraction in zip(chunks, extractions, strict=True):
            try:
                if classified := await _classify(profile, extractor, chunk, await extraction):
                    await emit(profile, classified)
            except Unavailable as error:
                await _note_outage(profile, chunk, error, flushed)
                raise
            except Exception as error:
                await _note_failure(profile, chunk, error)
                failed = True
    return failed


async def _extract(profile: ProfileContext, extractor: Extractor[Any], chunk: ChunkRecord) -> Any | None:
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


async def _classify(
    profile: ProfileContext, extractor: Extractor[Any], chunk: ChunkRecord, extracted: Any
) -> ChunkRecord | None:
    """The chunk with its result stored; None if another writer has finished it."""
    if extracted is not None and (statements := tuple(await extractor.classify(profile, extracted))):
        note = {"result": statements, "problem": None, "starts": f"{chunk.starts[0]}-"}
        stored = await profile.records.update_existing(
            [chunk], lambda c: c.replace(**note) if c.result is None else None
        )
        return stored.get(chunk.id)
    return chunk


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
