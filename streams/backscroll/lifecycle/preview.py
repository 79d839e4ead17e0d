"""Works out what deleting some messages would do to the memories, without doing it."""

from collections.abc import Collection
from typing import NamedTuple

from backscroll.batching import batched
from backscroll.memories.chain_store import read_chains
from backscroll.memories.context import ProfileContext
from backscroll.memories.versions import memories_of, successors, version_runs
from backscroll.store import tags
from backscroll.store.collection import PAGE
from backscroll.store.records import ChainRecord, MemoryRecord


class Consequences(NamedTuple):
    erased: list[MemoryRecord]
    current_again: list[MemoryRecord]


async def without_messages(profile: ProfileContext, ids: Collection[str]) -> Consequences:
    """The memories are as they are now."""
    await profile.refresh()
    chain_ids: set[str] = set()
    for some in batched(ids, PAGE):
        async for found in profile.records.pages(ChainRecord, [tags.cites(id) for id in some]):
            chain_ids.update(record.page_of or record.id for record in found)
    total = Consequences([], [])
    for some in batched(sorted(chain_ids), PAGE):
        for chain in (await read_chains(profile.records, some)).values():
            erased, current_again = _without(chain, ids)
            total.erased.extend(erased)
            total.current_again.extend(current_again)
    return total


def _without(chain: ChainRecord, ids: Collection[str]) -> Consequences:
    runs = version_runs(chain)
    kept = {s.id: s for s in chain.statements if not any(source.id in ids for source in s.sources)}
    memories = memories_of(runs)
    erased = [memory for memory in memories if not any(s.id in kept for s in runs[memory.id])]
    if not kept or any(statement.id in kept for statement in [*runs.values()][-1]):
        return Consequences(erased, [])
    # Versions that say the same become one, the earliest, once nothing stands between them.
    after = version_runs(chain.replace(statements=tuple(kept.values())))
    openings = [after[id][0] for id in after.keys() - successors(after).keys()]
    again = (m for m in memories if any(opening in runs[m.id] for opening in openings))
    return Consequences(erased, [memory for memory in again if memory.status == "superseded"])
