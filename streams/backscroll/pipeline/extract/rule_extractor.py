"""The extractor of a process that has no model."""

import asyncio
from collections.abc import Sequence

from backscroll.memories.context import ProfileContext
from backscroll.pipeline.classify.rule_chains import joined_to_modelled
from backscroll.pipeline.extract.by_rules import statements_in
from backscroll.pipeline.extract.extractor import ChunkMessages
from backscroll.store.records import Statement
from backscroll.tasks import map_in_slices

# Threads that run Python make the loop queue for the GIL, so only what would block it for long gets one.
THREAD_CHARACTERS = 4000


class RuleExtractor:
    modelled = False
    chunks_at_once = 16

    def __init__(self) -> None:
        # Side by side, chunks would be no quicker, and a question would wait for a slice of each.
        self._one_at_a_time = asyncio.Lock()

    async def extract(self, profile: ProfileContext, chunk: ChunkMessages) -> Sequence[Statement]:
        if any(len(message.content) > THREAD_CHARACTERS for message in chunk.messages):
            return await asyncio.to_thread(lambda: [s for m in chunk.messages for s in statements_in(m)])
        async with self._one_at_a_time:
            by_message = await map_in_slices(statements_in, chunk.messages)
        return [statement for found in by_message for statement in found]

    async def classify(self, profile: ProfileContext, extracted: Sequence[Statement]) -> Sequence[Statement]:
        return await joined_to_modelled(profile, extracted)
