"""`remember`: the text is stored as a source of its own, and classified like any chunk."""

import asyncio
from contextlib import suppress

from backscroll.backoff import exponential, poll
from backscroll.engine.dispatch import Call, DeferredResult, handles
from backscroll.engine.handlers.reading import find_memory
from backscroll.lifecycle.propagate import emit_out_of_band
from backscroll.lifecycle.replace import mistyped, replacing
from backscroll.memories.chain_store import chains_citing
from backscroll.memories.markers import live_messages
from backscroll.memories.versions import to_memory, version_runs
from backscroll.model.errors import InvalidInput, NotFound, Unavailable
from backscroll.model.filters import Seal
from backscroll.model.ids import DEFAULT_SESSION, digest
from backscroll.model.memory import Memory
from backscroll.model.message import Message
from backscroll.model.requests import Remember
from backscroll.model.wire import quote_value
from backscroll.pipeline.deduplicate import store_deduplicated
from backscroll.pipeline.embed import embed
from backscroll.pipeline.extract.chunks import extract_notes
from backscroll.pipeline.message_records import message_record
from backscroll.pipeline.window import close_windows
from backscroll.store.records import ChunkRecord, MemoryRecord, MessageRecord

WAIT_SECONDS = 120
VECTOR_SECONDS = 5
FIRST_POLL_SECONDS = 0.005
LONGEST_POLL_SECONDS = 0.25


@handles(Remember)
async def remember(call: Call, request: Remember) -> DeferredResult[Memory]:
    message = Message(
        content=request.content,
        author=request.author,
        author_id=request.author_id,
        timestamp=request.timestamp,
        metadata=request.metadata,
    )
    note = message_record(message, await _session_for(call, request), call.stamp, call.profile.mask)
    source = await _store(call, request, note.replace(remembered=True, memory_type=request.type))
    unclaimed = [[m] for m in (await live_messages(call.profile, [source.id])).values() if not m.chunk]
    chunk_ids = await close_windows(call.profile, unclaimed, modelled=call.services.extractor.modelled)
    await call.profile.outbox.announce(call.profile.ref, chunk_ids)
    return DeferredResult(lambda: _memory_from(call, source.id, request.where))


async def _session_for(call: Call, request: Remember) -> str:
    """A sealed request writes only inside its sessions, and never in one that is merely guessed."""
    sessions = request.where.sessions if request.where else None
    if sessions is None:
        return request.session_id or DEFAULT_SESSION
    if request.session_id in sessions:
        return request.session_id
    if request.session_id:
        raise InvalidInput(f'"sessionId" is not among "sessions": {quote_value(request.session_id)}')
    if request.replaces:
        return (await find_memory(await call.view(request.where), request.replaces)).sources[0].session_id
    if len(set(sessions)) == 1:
        return sessions[0]
    if DEFAULT_SESSION in sessions:
        return DEFAULT_SESSION
    raise InvalidInput('"sessionId" is required, to say which of "sessions" to write in')


async def _store(call: Call, request: Remember, note: MessageRecord) -> MessageRecord:
    """Stores the note, unless this is a replay or a retry, which finds it there."""
    if request.request_id or call.appended is None:
        ids = [digest("remembered", request.request_id or call.stamp)]
    else:
        # Two partitions can give out the same stamp. Only then is the second id used.
        stamp, partition = call.appended
        ids = [digest("remembered", stamp), digest("remembered", stamp, str(partition))]
        note = note.replace(partition=partition)

    def is_own(stored: MessageRecord) -> bool:
        if stored.partition is None and note.partition is not None:
            return stored.deleted or stored.versions == note.versions
        return stored.partition == note.partition

    while True:
        found = await call.profile.records.get(MessageRecord, ids)
        own = next((id for id in found if id == ids[-1] or is_own(found[id])), None)
        source = note.replace(id=own or next(id for id in ids if id not in found))
        # What it replaced the first time may be gone by now.
        if own is None and (request.replaces or request.type):
            source = await _as_next_version(call, request, source)
        stored = (await store_deduplicated(call.profile, [source])).stored
        if source.id == ids[-1] or all(map(is_own, stored)):
            return source


async def _as_next_version(call: Call, request: Remember, source: MessageRecord) -> MessageRecord:
    view = await call.view(request.where)
    old = await (find_memory(view, request.replaces) if request.replaces else mistyped(view, source))
    return await replacing(call.profile, source, old, request.where) if old else source


async def _memory_from(call: Call, source_id: str, seal: Seal | None) -> Memory:
    pauses = exponential(FIRST_POLL_SECONDS, LONGEST_POLL_SECONDS)
    try:
        async with asyncio.timeout(WAIT_SECONDS):
            await extract_notes(call.profile, call.services.extractor, emit_out_of_band)
            memory = await poll(lambda: _look(call, source_id), pauses)
    except TimeoutError:
        raise Unavailable("the text is stored, but still waits to be classified") from None
    assert memory, "the pauses never run out"
    # The memory is stored, and found by its words. If the vector cannot be had now, the stage adds it.
    with suppress(Unavailable, TimeoutError):
        async with asyncio.timeout(VECTOR_SECONDS):
            await embed(call.profile, call.services.embedder, [memory])
    await call.profile.refresh()
    return to_memory(await find_memory(await call.view(seal), memory.id) if seal else memory)


async def _look(call: Call, source_id: str) -> MemoryRecord | None:
    records = call.profile.records
    source = (await live_messages(call.profile, [source_id])).get(source_id)
    if source is None:
        raise NotFound("what was to be remembered has been deleted, or is past retention")
    if chunk := await records.one(ChunkRecord, source.chunk):
        if chunk.failed or chunk.blocked_since is not None:
            raise Unavailable(f"the text is stored, but could not be classified: {chunk.problem}")
        return None
    await call.profile.refresh()
    for chain in await chains_citing(records, [source_id]):
        for id, run in version_runs(chain).items():
            if not run[0].ends_for and any(cited.id == source_id for s in run for cited in s.sources):
                return await records.one(MemoryRecord, id)
    return None
