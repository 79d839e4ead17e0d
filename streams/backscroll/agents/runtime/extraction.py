"""The extraction agent: wakes the work on chunks that have been announced."""

from collections.abc import AsyncIterable
from contextlib import suppress

from backscroll.agents.runtime.commit import Batch
from backscroll.engine import Engine
from backscroll.kafka.records import Record, profile_of
from backscroll.model.errors import InvalidInput


class Extraction:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    async def agent(self, batches: AsyncIterable[Batch]) -> None:
        async for batch in batches:
            batch.handle(self._wake)

    async def _wake(self, records: list[Record]) -> None:
        """The chunks are stored as pending already, so an announcement is acked on receipt."""
        for key in {record.key for record in records}:
            with suppress(InvalidInput):
                self._engine.work.wake(profile_of(key), "extract")
