"""A chain as a reader sees it who may read only some of its sources.

Its memories are derived from the visible statements alone, so what a hidden message replaced is current.
"""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from backscroll.memories.versions import Runs, memories_of, run_key, version_runs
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

    def memories(self, stored_ids: Iterable[str]) -> dict[str, MemoryRecord]:
        """What each of these stored memories is here. One that is wholly hidden is left out."""
        here = {id: self.shown_as[id] for id in stored_ids if id in self.shown_as}
        derived = {memory.id: memory for memory in memories_of(self.runs, set(here.values()))}
        return {id: derived[own] for id, own in here.items()}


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
