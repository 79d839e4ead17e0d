"""Finds and finishes what a crash interrupted. Stored work bears a `due` tag until its last step is done."""

from collections import defaultdict
from collections.abc import Sequence

from backscroll.lifecycle.erase import sweep
from backscroll.lifecycle.erase_author import finish_erasing_authors
from backscroll.lifecycle.migrate import is_outdated, migrate_some
from backscroll.lifecycle.propagate import propagate_changes, rematerialise
from backscroll.lifecycle.retain import erase_expired
from backscroll.memories.chain_store import update_chains
from backscroll.memories.context import ProfileContext
from backscroll.memories.markers import Markers, live_messages, read_markers
from backscroll.pipeline.embed import STEP_RECORDS, Unembedded, lacking_vectors
from backscroll.store import tags
from backscroll.store.collection import PAGE
from backscroll.store.interface import Where
from backscroll.store.records import ChainRecord, ChunkRecord, MarkerRecord, MemoryRecord, MessageRecord


async def pending_chunks(profile: ProfileContext) -> tuple[list[str], bool]:
    """The first chunks that wait for extraction, and whether there may be more."""
    await profile.catch_up()
    chunks = await profile.records.scan(ChunkRecord, tags.DUE_EXTRACT)
    return [chunk.id for chunk in chunks], len(chunks) == PAGE


async def pending_vectors(profile: ProfileContext) -> tuple[list[Unembedded], bool]:
    """The first memories and messages that wait for vectors, and whether there may be more."""
    await profile.catch_up()
    memories, more_memories = await profile.records.batch(MemoryRecord, tags.DUE_EMBED, limit=STEP_RECORDS)
    messages, more_messages = await profile.records.batch(MessageRecord, tags.DUE_EMBED, limit=STEP_RECORDS)
    await _take_back(profile, memories)
    return lacking_vectors([*memories, *messages]), more_memories or more_messages


async def _take_back(profile: ProfileContext, memories: Sequence[MemoryRecord]) -> None:
    """A writer may have stored these from a chain as it was before a deletion or an edit, and then died."""
    messages = await live_messages(profile, (source.id for memory in memories for source in memory.sources))
    doubted: dict[str, dict[str, str]] = defaultdict(dict)
    for memory in memories:
        if any(s.id not in messages or messages[s.id].revision != s.revision for s in memory.sources):
            doubted[memory.chain][memory.id] = ""

    def doubt(id: str, stored: ChainRecord | None) -> ChainRecord:
        chain = stored or ChainRecord(id=id)
        return chain.replace(published=chain.published | doubted[id], dirty=True, recheck=True)

    if doubted:
        heads = await update_chains(profile.records, doubted, doubt)
        await rematerialise(profile, list(heads.values()), scrub=False)
        await profile.records.scope.scrub()


async def finish_interrupted_changes(profile: ProfileContext, _: object = ()) -> float | None:
    """Carries on with some deletions, edits and dirty chains, a migration, and what is past retention.

    Returns the seconds until there may be more, if there may be.
    """
    await profile.refresh()
    for marker in (markers := await profile.records.scan(MarkerRecord, tags.DUE_RECOVERY)):
        await sweep(profile, marker)
    await propagate_changes(profile, messages := await profile.records.scan(MessageRecord, tags.DUE_RECOVERY))
    if chains := await profile.records.scan(ChainRecord, tags.DUE_RECOVERY):
        await rematerialise(profile, chains, scrub=False)
        await profile.records.scope.scrub()
    standing = await read_markers(profile)
    await finish_erasing_authors(profile, standing)
    migrating = is_outdated(standing.entry) and await migrate_some(profile)
    next_expiry = await erase_expired(profile, standing.retention)
    return 0 if markers or messages or chains or migrating else next_expiry


def untagged_work(markers: Markers, now: int | None = None) -> list[Where]:
    """Finds the messages that wait to be erased with no tag to say so."""
    found = [
        Where("message", [author], accepted_until=stamp)
        for author, stamp in markers.erasing_in_namespace.items()
    ]
    return [*found, past] if (past := markers.retention.past(now)) else found
