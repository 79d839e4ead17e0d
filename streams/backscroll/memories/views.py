"""A chain as a reader sees it who may read only some of its sources.

Its memories are derived from the visible statements alone, so what a hidden message replaced is current.
"""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from backscroll.memories.chain_store import read_chains
from backscroll.memories.versions import Runs, memories_of, run_key, version_runs
from backscroll.store.collection import Collection
from backscroll.store.records import ChainRecord, Citation, MemoryRecord

Visible = Callable[[Citation], bool]


@dataclass(frozen=True)
class ChainView:
    runs: Runs
    """The visible statements. A run has the id of the stored memory that holds its first statement."""
    shown_as: dict[str, str]
    """For each stored memory with a visible statement, the id that it has here.

    Two become one where only hidden statements lie between them.
    """

    def memories(self) -> list[MemoryRecord]:
        """Oldest first."""
        return memories_of(self.runs)


def view_of(chain: ChainRecord, visible: Visible) -> ChainView:
    """A statement is visible if all its sources are, since its words may come from any of them."""
    seen = [
        (id, statement)
        for id, run in version_runs(chain).items()
        for statement in run
        if all(map(visible, statement.sources))
    ]
    view = ChainView({}, {})
    for _, group in itertools.groupby(seen, key=lambda pair: run_key(pair[1])):
        ids, statements = zip(*group, strict=True)
        view.runs[ids[0]] = list(statements)
        view.shown_as.update(dict.fromkeys(ids, ids[0]))
    return view


async def view_chains(records: Collection, ids: Iterable[str], visible: Visible) -> dict[str, ChainView]:
    """Those of the chains that exist, in real time."""
    return {id: view_of(chain, visible) for id, chain in (await read_chains(records, ids)).items()}


async def as_seen(
    records: Collection, memories: Iterable[MemoryRecord], visible: Visible
) -> dict[str, MemoryRecord]:
    """What each stored memory is to this reader, by its stored id. One that is wholly hidden is left out."""
    chains = {memory.id: memory.chain for memory in memories}
    views = await view_chains(records, chains.values(), visible)
    shown = {memory.id: memory for view in views.values() for memory in view.memories()}
    return {
        id: shown[views[chain].shown_as[id]]
        for id, chain in chains.items()
        if chain in views and id in views[chain].shown_as
    }
