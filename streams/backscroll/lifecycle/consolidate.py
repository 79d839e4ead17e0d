"""Merges current memories that restate each other but were filed in different chains."""

import logging
from collections.abc import AsyncIterator, Sequence

from backscroll.inference.chat import ChatModel
from backscroll.inference.embedder import Embedder
from backscroll.inference.errors import BadReply, ModelMisconfigured
from backscroll.lifecycle.propagate import recover_on_failure, rematerialise
from backscroll.lifecycle.restatements import Pair, confirmed, may_be_same, restatement_key
from backscroll.memories.chain_store import read_excerpts
from backscroll.memories.chains import marked_dirty
from backscroll.memories.context import ProfileContext
from backscroll.memories.markers import live_messages
from backscroll.memories.versions import time_order, version_runs
from backscroll.model.clock import Stamp
from backscroll.model.errors import Unavailable, explain
from backscroll.store import tags
from backscroll.store.catalog_records import ProfileRecord
from backscroll.store.collection import PAGE
from backscroll.store.indexing import passages
from backscroll.store.interface import Search, Where
from backscroll.store.records import ChainRecord, MarkerRecord, MemoryRecord, Merge

# Memories whose neighbours are judged in one call to the model.
BATCH_MEMORIES = 10
NEIGHBOURS = 3
LEAST_COSINE = 0.6

log = logging.getLogger(__name__)

_MARKER = "consolidation"
MERGEABLE = (tags.status("current"), [tags.memory_type(name) for name in ("fact", "instruction", "task")])


async def by_wording(profile: ProfileContext, stamp: Stamp, *, then_by_meaning: bool) -> int:
    """Returns how many memories were merged away. A replay does nothing."""
    marker = await profile.records.one(MarkerRecord, _MARKER) or MarkerRecord(id=_MARKER)
    if marker.accepted >= stamp or not await profile.catalog.one(ProfileRecord, profile.ref.scope):
        return 0
    count = await _merge_twins(profile, stamp)
    begun = MarkerRecord(
        id=_MARKER, accepted=stamp, reached=marker.reached or "", awaits_model=then_by_meaning
    )
    await _note_progress(profile, begun)
    profile.wake("consolidate")
    return count


async def _note_progress(profile: ProfileContext, marker: MarkerRecord) -> None:
    def advance(_: str, stored: MarkerRecord | None) -> MarkerRecord | None:
        return marker.replace() if stored is None or stored.accepted <= marker.accepted else None

    await profile.records.update(MarkerRecord, [_MARKER], advance)


async def _merge_twins(profile: ProfileContext, stamp: Stamp) -> int:
    seen: dict[str, str] = {}
    count = 0
    async for page in _candidates(profile, None, PAGE):
        sources = await live_messages(profile, (memory.sources[0].id for memory in page))
        for memory in page:
            if source := sources.get(memory.sources[0].id):
                twin_id = seen.setdefault(key := restatement_key(memory, source), memory.id)
                twin = await profile.records.one(MemoryRecord, twin_id) if twin_id != memory.id else None
                if twin and (survivor := await _merge(profile, (twin, memory), stamp)):
                    seen[key] = survivor
                    count += 1
    await profile.refresh()
    return count


async def by_meaning(
    chat: ChatModel | None, embedder: Embedder, profile: ProfileContext, _: object = ()
) -> None:
    """Follows `by_wording`, from where an interrupted request stopped, and asks about nearest neighbours.

    A stage runs it whether or not anybody waits. Whoever does runs it too, to hear of an outage.
    """
    async with profile.lock("consolidate"):
        marker = await profile.records.one(MarkerRecord, _MARKER)
        if marker is None or not marker.awaits_model:
            return
        try:
            async for page in _candidates(profile, marker.reached or None, BATCH_MEMORIES):
                if chat is None:
                    break
                pairs = await near_pairs(profile, embedder, page)
                count = await merge_confirmed(chat, profile, pairs, marker.accepted)
                marker = marker.replace(reached=page[-1].position, merged=marker.merged + count)
                await _note_progress(profile, marker)
            else:
                marker = marker.replace(reached=None)
        except (BadReply, ModelMisconfigured) as error:
            # Asking again would not help, and a flush would wait for it. The next request goes on from here.
            log.warning("consolidation of profile %s has stopped: %s", profile.ref.scope, explain(error))
            marker = marker.replace(problem=explain(error))
        await _note_progress(profile, marker.replace(awaits_model=False))
        await profile.refresh()


async def merge_confirmed(
    chat: ChatModel, profile: ProfileContext, pairs: Sequence[Pair], stamp: Stamp
) -> int:
    """Makes one call, if there are any pairs. Returns how many memories were merged away."""
    same = await confirmed(chat, pairs) if pairs else []
    return sum([bool(await _merge(profile, pair, stamp)) for pair in same])


async def merged_by_meaning(profile: ProfileContext, stamp: Stamp) -> int:
    """How many the model merged away for that request. Raises what stopped it."""
    marker = await profile.records.one(MarkerRecord, _MARKER)
    if marker and marker.problem:
        raise Unavailable(f"the model's half of the consolidation has stopped: {marker.problem}")
    return marker.merged if marker and marker.accepted == stamp else 0


async def _candidates(
    profile: ProfileContext, after: str | None, size: int
) -> AsyncIterator[list[MemoryRecord]]:
    await profile.refresh()
    async for page in profile.records.pages(MemoryRecord, *MERGEABLE, after=after, size=size):
        yield page


async def near_pairs(profile: ProfileContext, embedder: Embedder, page: Sequence[MemoryRecord]) -> list[Pair]:
    """Each memory with its nearest earlier ones, so that no pair is asked about twice."""
    vectors = await embedder.embed([passages(memory)[0] or memory.summary for memory in page])
    searches = [
        Search(Where("memory", MERGEABLE, before=memory.position), NEIGHBOURS, vector=vector)
        for memory, vector in zip(page, vectors, strict=True)
    ]
    found = await profile.records.scope.search(searches)
    near = [
        (hit.id, m) for m, hits in zip(page, found, strict=True) for hit in hits if hit.score >= LEAST_COSINE
    ]
    earlier = await profile.records.get(MemoryRecord, (id for id, _ in near))
    pairs = [(earlier[id], memory) for id, memory in near if id in earlier]
    sources = await live_messages(profile, (memory.sources[0].id for pair in pairs for memory in pair))
    return [
        (one, other)
        for one, other in pairs
        if (first := sources.get(one.sources[0].id))
        and (second := sources.get(other.sources[0].id))
        and may_be_same((one, other), (first, second))
    ]


async def _merge(profile: ProfileContext, pair: Pair, stamp: Stamp) -> str | None:
    """Returns the id of the memory that now stands for both, or None if they have to stay apart."""
    while True:
        heads = await profile.records.get(ChainRecord, (memory.chain for memory in pair))
        excerpts = {e.head.id: e for e in await read_excerpts(profile.records, heads.values(), {})}
        chains = {id: excerpt.chain for id, excerpt in excerpts.items()}
        if len(chains) < len(pair) or not all(_is_latest(m, chains[m.chain], stamp) for m in pair):
            return None
        # The one with a history stays, or else the one with a topic, or else the earlier.
        kept, absorbed = sorted(
            pair, key=lambda m: (len(version_runs(chains[m.chain])) == 1, not m.topic, m.position)
        )
        if not _keeps_history(chains[kept.chain], chain := chains[absorbed.chain]):
            return None
        merge = Merge(claim=absorbed.claim, into=kept.chain, into_claim=kept.claim)
        with recover_on_failure(profile):
            merged = excerpts[chain.id].changed_to(
                marked_dirty(chain.replace(merged=merge), chain.statements)
            )
            if marked := await profile.records.save([merged.head]):
                await rematerialise(profile, marked)
                return kept.id


def _is_latest(memory: MemoryRecord, chain: ChainRecord, stamp: Stamp) -> bool:
    """Whether it is still the current version, and was there before the request."""
    versions = version_runs(chain)
    if chain.merged or chain.pending_deletion or next(reversed(versions), None) != memory.id:
        return False
    run = versions[memory.id]
    return run[0].forgotten_at is None and any(statement.revision <= stamp for statement in run)


def _keeps_history(kept: ChainRecord, absorbed: ChainRecord) -> bool:
    """Whether the absorbed statements would all fall within the last version, and make no new one."""
    *earlier, _ = version_runs(kept).values()
    if len(version_runs(absorbed)) > 1:
        return False
    return not earlier or time_order(earlier[-1][-1]) < min(map(time_order, absorbed.statements))
