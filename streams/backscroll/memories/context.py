"""What a step needs in order to work on one profile."""

from collections.abc import Callable
from dataclasses import dataclass

from backscroll.memories.outbox import Outbox
from backscroll.model.ids import ProfileRef
from backscroll.store.collection import Collection
from backscroll.store.tags import Stage


@dataclass(frozen=True)
class ProfileContext:
    ref: ProfileRef
    records: Collection
    catalog: Collection
    outbox: Outbox
    wake: Callable[[Stage], None]
    """Has a stage look in the store, for work that a correction made outside the pipeline."""

    async def refresh(self) -> None:
        await self.records.scope.refresh()

    async def catch_up(self) -> None:
        """For a stage in search of work. What another process left is found on a timer."""
        await self.records.scope.catch_up()
