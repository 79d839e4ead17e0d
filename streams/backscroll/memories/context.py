"""What a step needs in order to work on one profile."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol
from weakref import WeakValueDictionary

from backscroll.language.masking import Mask
from backscroll.model.clock import Stamp
from backscroll.model.ids import ProfileRef
from backscroll.model.memory import Memory
from backscroll.model.requests import DeleteSource
from backscroll.store.collection import Collection
from backscroll.store.tags import Stage

_locks: WeakValueDictionary[tuple[asyncio.AbstractEventLoop, str, str], asyncio.Lock] = WeakValueDictionary()


class Outbox(Protocol):
    """Tells the world outside the store. Each call returns once that is durable, or raises `Unavailable`."""

    async def announce(self, ref: ProfileRef, chunk_ids: Sequence[str]) -> None:
        """Tells the profile's owner that these chunks are stored and pending."""

    async def publish(self, ref: ProfileRef, changes: Mapping[str, Memory | None]) -> None:
        """Puts memories on the change feed, by id. None means deleted."""

    async def journal(self, ref: ProfileRef, deletions: Sequence[DeleteSource], stamp: Stamp) -> None:
        """Adds these to the log of writes, as accepted at `stamp`, for whoever replays it."""


@dataclass(frozen=True)
class ProfileContext:
    ref: ProfileRef
    records: Collection
    catalog: Collection
    outbox: Outbox
    wake: Callable[[Stage], None]
    """Has a stage look in the store, for work that a correction made outside the pipeline."""
    mask: Mask
    """For any text that comes in."""

    def lock(self, work: str) -> asyncio.Lock:
        """For work that a stage and a waiting caller may both take up, so that this process does it once."""
        return _locks.setdefault((asyncio.get_running_loop(), self.ref.scope, work), asyncio.Lock())

    async def refresh(self) -> None:
        await self.records.scope.refresh()

    async def catch_up(self) -> None:
        """For a stage in search of work. What another process left is found on a timer."""
        await self.records.scope.catch_up()
