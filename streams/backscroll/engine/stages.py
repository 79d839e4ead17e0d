"""The schedulers of the stages that run after deduplication, and how widely each runs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

from backscroll.engine.bulk_imports import BulkImports
from backscroll.engine.scheduler import Batching, FairScheduler, Work
from backscroll.engine.services import Services
from backscroll.language.masking import masker
from backscroll.lifecycle.orphans import ORPHAN_TAGS, drop_orphans
from backscroll.lifecycle.recover import pending_chunks, pending_vectors
from backscroll.memories.context import Outbox, ProfileContext
from backscroll.model.clock import Stamp
from backscroll.model.errors import explain
from backscroll.model.ids import ProfileRef
from backscroll.model.memory import Memory
from backscroll.model.requests import DeleteSource
from backscroll.pipeline.embed import one_step
from backscroll.pipeline.window import WindowPolicy
from backscroll.store import tags
from backscroll.store.catalog_records import ProfileRecord
from backscroll.store.collection import Collection
from backscroll.store.interface import CATALOG
from backscroll.store.tags import Stage

# Lets a stream of messages share one look at the open windows.
WINDOW_LINGER_SECONDS = 0.5

# How many profiles are at a stage at once.
WINDOW_WIDTH = 16
RULES_WIDTH = 8
EMBED_WIDTH = 8
RECOVERY_WIDTH = 4
CONSOLIDATION_WIDTH = 2
# While one step reads or writes the store, another has its place at the model.
STEPS_PER_CALL = 2


class Stages:
    def __init__(self, services: Services, outbox: Outbox | None) -> None:
        self._services = services
        self.catalog = services.catalog
        self._outbox = outbox or _InProcess(self)
        self.in_process = outbox is None
        """True if nobody but this engine does the work."""

        settings, extractor = services.settings, services.extractor
        self.window_policy = WindowPolicy.of(settings, modelled=extractor.modelled)
        self.imports = BulkImports()
        self.window = FairScheduler[None](
            "window", self.profile, WINDOW_WIDTH, linger=WINDOW_LINGER_SECONDS, hold=self.imports.hold
        )
        self.extract = FairScheduler[str](
            "extract",
            self.profile,
            STEPS_PER_CALL * settings.llm_concurrency if extractor.modelled else RULES_WIDTH,
            Batching(lambda ids: list(islice(ids, extractor.chunks_at_once)), pending_chunks),
        )
        self.embed = FairScheduler(
            "embed", self.profile, EMBED_WIDTH, Batching(one_step, pending_vectors), hold=self.imports.hold
        )
        self.recover = FairScheduler[None]("mend", self.profile, RECOVERY_WIDTH)
        self.consolidate = FairScheduler[None]("consolidate", self.profile, CONSOLIDATION_WIDTH)
        self._by_name: dict[Stage, FairScheduler[Any]] = {
            "window": self.window,
            "extract": self.extract,
            "embed": self.embed,
            "mend": self.recover,
            "consolidate": self.consolidate,
        }

    def profile(self, ref: ProfileRef) -> ProfileContext:
        records = Collection(self._services.store.scope(ref.scope))
        return ProfileContext(
            ref,
            records,
            self._services.catalog,
            self._outbox,
            lambda stage: self._by_name[stage].wake(ref),
            mask=masker(self._services.settings.mask),
        )

    def run_now(self, ref: ProfileRef) -> None:
        """Has every stage look at the profile now."""
        self.imports.release(ref)
        self._services.store.scope(ref.scope).expect_writes()
        for scheduler in self._by_name.values():
            # On Kafka only the profile's owner calls the model for it.
            if scheduler not in (self.extract, self.consolidate) or self.in_process:
                scheduler.run_now(ref)

    async def wake_for_unfinished(self, owns: Callable[[ProfileRef], bool]) -> None:
        """Looks in the store for work that another process may have left."""
        due = await self._services.store.tagged(list(tags.DUE.values()))
        for scope, entry in (await self._listed(due)).items():
            if owns(ref := ProfileRef(entry.namespace, entry.name)):
                self._services.store.scope(scope).expect_writes()
                for stage, tag in tags.DUE.items():
                    if due[scope].get(tag):
                        self._by_name[stage].wake(ref)

    async def clear_deleted_profiles(self) -> None:
        """Also finds what bears no `due` tag, by looking at every profile that has a memory."""
        await self._listed(await self._services.store.tagged([*tags.DUE.values(), *ORPHAN_TAGS]))

    async def _listed(self, scopes: Iterable[str]) -> dict[str, ProfileRecord]:
        """Their entries in the catalog. One that has none is cleared of what a dead writer left."""
        store, catalog = self._services.store, self._services.catalog
        listed = await catalog.get(ProfileRecord, scopes)
        for scope in set(scopes) - listed.keys() - {CATALOG}:
            await drop_orphans(Collection(store.scope(scope)), catalog, scope)
        return listed

    def drop(self, lost: Callable[[ProfileRef], bool]) -> None:
        for scheduler in self._by_name.values():
            scheduler.drop(lost)

    def stalled(self) -> str | None:
        """Names a stage that keeps failing, and why."""
        for name, stage in self._by_name.items():
            if error := stage.lasting_error():
                return f"The {name} stage keeps failing: {explain(error)}"
        return None

    def error(self, ref: ProfileRef) -> Exception | None:
        """Why a stage's last step for the profile failed here."""
        return next((stage.errors[ref] for stage in self._by_name.values() if ref in stage.errors), None)


class _InProcess:
    """The outbox of an engine with no broker."""

    def __init__(self, stages: Stages) -> None:
        self._stages = stages

    async def announce(self, ref: ProfileRef, chunk_ids: Sequence[str]) -> None:
        self._stages.extract.submit(Work(ref, chunk_ids))

    async def publish(self, ref: ProfileRef, changes: Mapping[str, Memory | None]) -> None:
        """There is no change feed."""

    async def journal(self, ref: ProfileRef, deletions: Sequence[DeleteSource], stamp: Stamp) -> None:
        """Nothing is ever replayed."""
