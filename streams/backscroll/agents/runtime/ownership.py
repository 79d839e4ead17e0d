"""Which profiles this worker runs the stages for: those whose partition of the chunks topic it has."""

import asyncio
import time
from contextlib import suppress

from backscroll.agents.runtime.consumer import BatchConsumer
from backscroll.engine.stages import Stages
from backscroll.engine.upkeep import UPKEEP_SECONDS, wake_for_upkeep
from backscroll.kafka.retry import retry_while_unavailable
from backscroll.kafka.topics import Topics, partition_of
from backscroll.model.ids import ProfileRef

# How long work can lie that another worker began and then died on, without a rebalance here.
RESUME_EVERY_SECONDS = 15


class ProfileOwnership:
    def __init__(self, consumer: BatchConsumer, stages: Stages, topics: Topics) -> None:
        self._consumer = consumer
        self._stages = stages
        self._chunks = topics.chunks
        self._assigned = asyncio.Event()
        self._next_upkeep = 0.0
        consumer.on_assigned = self._on_assigned

    async def watch(self) -> None:
        """Looks for unfinished work on every assignment, and on a timer."""
        while True:
            await self._consumer.joined.wait()
            self._assigned.clear()
            if (now := time.monotonic()) >= self._next_upkeep:
                self._next_upkeep = now + UPKEEP_SECONDS
                await retry_while_unavailable("resume", lambda: wake_for_upkeep(self._stages, self._owns))
                if self.leads():
                    await retry_while_unavailable("resume", self._stages.clear_deleted_profiles)
            await retry_while_unavailable("resume", lambda: self._stages.wake_for_unfinished(self._owns))
            with suppress(TimeoutError):
                await asyncio.wait_for(self._assigned.wait(), RESUME_EVERY_SECONDS)

    def leads(self) -> bool:
        """True of one worker, which does what concerns no profile."""
        return (self._chunks, 0) in self._consumer.assigned

    def _owns(self, ref: ProfileRef) -> bool:
        partitions = self._consumer.partitions(self._chunks)
        return partitions > 0 and (self._chunks, partition_of(ref, partitions)) in self._consumer.assigned

    def _on_assigned(self) -> None:
        # Every rebalance revokes everything. Only now is it known which profiles are lost, and the
        # others keep their calls to the model.
        self._stages.drop(lambda ref: not self._owns(ref))
        self._next_upkeep = 0
        self._assigned.set()
