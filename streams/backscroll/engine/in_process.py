"""The stages of `agents/topology.py` with no broker: each hands its work straight to the next."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from backscroll.engine.core import Engine, Write
from backscroll.engine.dispatch import Outcome
from backscroll.engine.scheduler import Work
from backscroll.engine.upkeep import keep_up
from backscroll.lifecycle.consolidate_idle import Consolidator
from backscroll.lifecycle.recover import finish_interrupted_changes
from backscroll.memories.context import ProfileContext
from backscroll.model.errors import Unavailable
from backscroll.model.ids import ProfileRef
from backscroll.pipeline.embed import embed_records, lacking_vectors
from backscroll.pipeline.emit import emit_memories
from backscroll.pipeline.extract.chunks import extract_chunks
from backscroll.pipeline.window import close_due_windows
from backscroll.store.records import ChunkRecord
from backscroll.tasks import together

# Looking for them opens every profile's file, which a short command should not pay for.
ORPHANS_AFTER_SECONDS = 60


async def deduplicate(engine: Engine, ref: ProfileRef, writes: Sequence[Write]) -> list[Outcome]:
    outcomes, stored = await engine.write(ref, writes)
    if stored:
        engine.stages.window.submit(Work(ref))
        engine.stages.embed.submit(Work(ref, lacking_vectors(stored)))
    return outcomes


async def run_later_stages(engine: Engine) -> None:
    """Until it is cancelled."""
    stages, services = engine.stages, engine.services

    async def window(profile: ProfileContext, _: object) -> float | None:
        chunk_ids, next_due = await close_due_windows(profile, stages.window_policy)
        stages.extract.submit(Work(profile.ref, chunk_ids))
        return next_due

    async def extract(profile: ProfileContext, chunk_ids: Sequence[str]) -> float | None:
        return await extract_chunks(profile, services.extractor, chunk_ids, emit)

    async def emit(profile: ProfileContext, chunk: ChunkRecord) -> None:
        stages.embed.submit(Work(profile.ref, lacking_vectors(await emit_memories(profile, chunk))))

    async def drop_orphans() -> None:
        await asyncio.sleep(ORPHANS_AFTER_SECONDS)
        with suppress(Unavailable):
            await stages.clear_deleted_profiles()

    await together(
        drop_orphans(),
        stages.window.run(window),
        stages.extract.run(extract),
        stages.embed.run(partial(embed_records, services.embedder)),
        stages.consolidate.run(Consolidator(services.writer, services.embedder, services.settings).step),
        stages.recover.run(finish_interrupted_changes),
        keep_up(stages),
    )
