"""The stages that run behind intake, each drawing its work from the store."""

import asyncio
from collections.abc import Callable, Mapping, Sequence

from backscroll.engine.bulk_imports import BulkImports
from backscroll.engine.scheduler import FairScheduler
from backscroll.engine.services import Services
from backscroll.lifecycle.recover import recover
from backscroll.memories.context import ProfileContext
from backscroll.memories.outbox import Outbox
from backscroll.model.ids import ProfileRef
from backscroll.model.memory import Memory
from backscroll.pipeline.embed import embed_pending
from backscroll.pipeline.extract.chunks import extract_chunks
from backscroll.pipeline.window import WindowPolicy, close_due_windows
from backscroll.store import tags
from backscroll.store.collection import Collection
from backscroll.store.records import ProfileRecord
from backscroll.store.tags import Stage

# With no model a short chunk costs nothing, so there is little reason to wait for more.
IDLE_SECONDS_WITH_MODEL = 30
IDLE_SECONDS_WITHOUT = 1
# Lets a stream of messages share one look at the open windows.
WINDOW_DELAY_SECONDS = 0.5

WINDOW_WIDTH = 16
RULES_WIDTH = 8
EMBED_WIDTH = 8
RECOVERY_WIDTH = 4
# While one turn reads or writes the store, another has its place at the model.
TURNS_PER_CALL = 2


class Stages:
    def __init__(self, services: Services, outbox: Outbox | None) -> None:
        self._services = services
        self._outbox = outbox or _InProcess(self)
        self.in_process = outbox is None
        """True if nobody but this engine does the work."""

        settings, modelled = services.settings, services.extractor.modelled
        idle = settings.window_idle_seconds or (IDLE_SECONDS_WITH_MODEL if modelled else IDLE_SECONDS_WITHOUT)
        policy = WindowPolicy(idle, settings.window_age_seconds, modelled)
        self.imports = BulkImports()
        windowing = self.imports.before(lambda ref: close_due_windows(self.profile(ref), policy))
        self.window = FairScheduler("window", windowing, WINDOW_WIDTH)
        width = TURNS_PER_CALL * settings.llm_concurrency if modelled else RULES_WIDTH
        self.extract = FairScheduler("extract", self._extract_turn, width)
        self.embed = FairScheduler("embed", self.imports.before(self._embed_turn), EMBED_WIDTH)
        self.mend = FairScheduler("mend", lambda ref: recover(self.profile(ref)), RECOVERY_WIDTH)
        self.rotas: dict[Stage, FairScheduler] = {
            "window": self.window,
            "extract": self.extract,
            "embed": self.embed,
            "mend": self.mend,
        }

    def profile(self, ref: ProfileRef) -> ProfileContext:
        def wake(stage: Stage) -> None:
            self.rotas[stage].wake(ref, WINDOW_DELAY_SECONDS if stage == "window" else 0)

        records = Collection(self._services.store.scope(ref.scope))
        return ProfileContext(ref, records, self._services.catalog, self._outbox, wake)

    async def run(self) -> None:
        """Runs every stage until it is cancelled."""
        async with asyncio.TaskGroup() as group:
            for rota in self.rotas.values():
                group.create_task(rota.run())

    def run_now(self, ref: ProfileRef) -> None:
        """Has every stage look at the profile now."""
        self.imports.release(ref)
        self._services.store.scope(ref.scope).expect_writes()
        for stage, rota in self.rotas.items():
            # On Kafka only the profile's owner calls the model for it.
            if stage != "extract" or self.in_process:
                rota.run_now(ref)

    async def resume(self, owns: Callable[[ProfileRef], bool]) -> None:
        """Looks in the store for unfinished work."""
        due = await self._services.store.tagged(list(tags.DUE.values()))
        for scope, entry in (await self._services.catalog.get(ProfileRecord, due)).items():
            if owns(ref := ProfileRef(entry.namespace, entry.name)):
                for stage, tag in tags.DUE.items():
                    if due[scope].get(tag):
                        self.wake(ref, stage)

    def wake(self, ref: ProfileRef, stage: Stage) -> None:
        """Wakes a stage for work that another process may have stored."""
        self._services.store.scope(ref.scope).expect_writes()
        self.rotas[stage].wake(ref)

    def drop(self, lost: Callable[[ProfileRef], bool]) -> None:
        for rota in self.rotas.values():
            rota.drop(lost)

    def error(self, ref: ProfileRef) -> Exception | None:
        """Why a stage's last turn for the profile failed here."""
        return next((rota.errors[ref] for rota in self.rotas.values() if ref in rota.errors), None)

    async def _extract_turn(self, ref: ProfileRef) -> float | None:
        return await extract_chunks(self.profile(ref), self._services.extractor)

    async def _embed_turn(self, ref: ProfileRef) -> float | None:
        return await embed_pending(self.profile(ref), self._services.embedder)


class _InProcess:
    """The outbox of an engine with no broker."""

    def __init__(self, work: Stages) -> None:
        self._work = work

    async def announce(self, ref: ProfileRef, chunk_ids: Sequence[str]) -> None:
        self._work.extract.wake(ref)

    async def publish(self, ref: ProfileRef, changes: Mapping[str, Memory | None]) -> None:
        """There is no change feed."""
