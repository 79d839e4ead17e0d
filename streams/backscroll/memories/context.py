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
    """Tells a background stage that the store holds work for it. Only a hint: the store is the record."""

    async def refresh(self) -> None:
        await self.records.scope.refresh()

    async def catch_up(self) -> None:
        """For a stage in search of work. What another process left is announced, or found on a timer."""
        await self.records.scope.catch_up()
