"""The windowing, extraction, embedding and mending agents, and which profiles this worker runs them for."""

import asyncio
from contextlib import suppress

from backscroll.agents.runtime.app import App
from backscroll.agents.runtime.stage import add_stage
from backscroll.engine import Engine
from backscroll.kafka.retry import retry_while_unavailable
from backscroll.kafka.topics import Topics, partition_of
from backscroll.model.ids import ProfileRef

# How long work can lie that another worker began and then died on, without a rebalance here.
RESUME_EVERY_SECONDS = 15


class ProfileOwnership:
    def __init__(self, app: App, engine: Engine, topics: Topics) -> None:
        self._consumer = app.batches
        self._work = engine.work
        self._chunks = topics.chunks
        self._look = asyncio.Event()
        self._consumer.on_assigned = self._on_assigned
        for stage, rota in engine.work.rotas.items():
            add_stage(app, stage, rota)

    def _owns(self, ref: ProfileRef) -> bool:
        partitions = self._consumer.partitions(self._chunks)
        return partitions > 0 and (self._chunks, partition_of(ref, partitions)) in self._consumer.assigned

    def _on_assigned(self) -> None:
        # Every rebalance revokes everything. Only now is it known which profiles are lost, and the
        # others keep their calls to the model.
        self._work.drop(lambda ref: not self._owns(ref))
        self._look.set()

    async def run(self) -> None:
        """Looks for unfinished work on every assignment, and on a timer."""
        while True:
            await self._consumer.joined.wait()
            self._look.clear()
            await retry_while_unavailable("resume", lambda: self._work.resume(self._owns))
            with suppress(TimeoutError):
                await asyncio.wait_for(self._look.wait(), RESUME_EVERY_SECONDS)
