"""Moves a store to another embedding model. Each record names the model of its vectors, so it can resume."""

from collections.abc import AsyncIterator, Callable

from backscroll.engine.services import Services
from backscroll.engine.stages import Stages
from backscroll.engine.vectors import EMBEDDING, embedding_record, is_made_by
from backscroll.inference.embedder import Embedder
from backscroll.inference.prefixes import PrefixedEmbedder
from backscroll.memories.context import ProfileContext
from backscroll.model.errors import Unavailable
from backscroll.model.ids import ProfileRef
from backscroll.pipeline.embed import S, embed
from backscroll.settings import Settings
from backscroll.store.catalog_records import EmbeddingRecord, ProfileRecord
from backscroll.store.collection import Collection
from backscroll.store.indexing import embedded_text
from backscroll.store.interface import Store
from backscroll.store.records import MemoryRecord, MessageRecord

PAGE_RECORDS = 128


async def reindex(settings: Settings, store: Store, report: Callable[[int], object]) -> int:
    """Embeds whatever the settings' model has not, telling `report` the count so far. Returns the count."""
    services = Services.of(settings, store)
    embedder, catalog = services.embedder.unchecked, services.catalog
    try:
        await store.open()
        # A misspelt model must fail here, before the store is closed to the one that it has.
        await embedder.embed(["ready"])
        recorded = await catalog.one(EmbeddingRecord, EMBEDDING)
        if recorded is None or not is_made_by(recorded, embedder):
            await _record(catalog, embedder, reindexing=True)
        await catalog.scope.refresh()
        work, count = Stages(services, None), 0
        async for entries in catalog.pages(ProfileRecord):
            for entry in entries:
                profile = work.profile(ProfileRef(entry.namespace, entry.name))
                async for done in _reindex_profile(profile, embedder):
                    report(count := count + done)
        await _record(catalog, embedder, reindexing=False)
        return count
    finally:
        await services.close()


async def _record(catalog: Collection, embedder: PrefixedEmbedder, *, reindexing: bool) -> None:
    def note(_: str, stored: EmbeddingRecord | None) -> EmbeddingRecord:
        if stored and not is_made_by(stored, embedder) and not reindexing:
            raise Unavailable(
                f"a move to {stored.model} began during this one; run `backscroll reindex` again"
            )
        return embedding_record(embedder, reindexing=reindexing)

    await catalog.update(EmbeddingRecord, [EMBEDDING], note)


async def _reindex_profile(profile: ProfileContext, embedder: Embedder) -> AsyncIterator[int]:
    """Goes round until no old vector is left: a writer may have had some in hand when the move began."""
    moved = True
    while moved:
        moved = False
        await profile.refresh()
        for pages in (_reindex(profile, embedder, MemoryRecord), _reindex(profile, embedder, MessageRecord)):
            async for due in pages:
                moved = moved or any(record.embedded for record in due)
                yield len(due)
    await profile.records.scope.scrub()
    await profile.refresh()


async def _reindex(profile: ProfileContext, embedder: Embedder, kind: type[S]) -> AsyncIterator[list[S]]:
    async for page in profile.records.pages(kind, size=PAGE_RECORDS):
        if due := [record for record in page if record.embedded != embedder.name and embedded_text(record)]:
            await embed(profile, embedder, due)
            yield due
