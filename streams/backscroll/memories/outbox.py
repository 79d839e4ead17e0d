"""What ingestion tells the world outside the store."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from backscroll.model.ids import ProfileRef
from backscroll.model.memory import Memory


class Outbox(Protocol):
    """Both calls return once the news is durable, or raise `Unavailable`."""

    async def announce(self, ref: ProfileRef, chunk_ids: Sequence[str]) -> None:
        """Tells the profile's owner that these chunks are stored and pending."""

    async def publish(self, ref: ProfileRef, changes: Mapping[str, Memory | None]) -> None:
        """Puts memories on the change feed, by id. None means deleted."""
