"""Vectors of two models cannot be compared, so a store keeps to the model that it was first filled with."""

import time
from collections.abc import Sequence

from backscroll.inference.prefixes import PrefixedEmbedder, Prefixes
from backscroll.model.errors import Unavailable
from backscroll.store.catalog_records import EmbeddingRecord
from backscroll.store.collection import Collection
from backscroll.store.interface import Vectors

EMBEDDING = "embedding"
TRUSTED_SECONDS = 1


def embedding_record(embedder: PrefixedEmbedder, *, reindexing: bool = False) -> EmbeddingRecord:
    query, passage = embedder.prefixes
    return EmbeddingRecord(
        id=EMBEDDING,
        model=embedder.model.name,
        query_prefix=query,
        passage_prefix=passage,
        reindexing=reindexing,
    )


def is_made_by(recorded: EmbeddingRecord, embedder: PrefixedEmbedder) -> bool:
    return (recorded.model, recorded.passage_prefix) == (embedder.model.name, embedder.prefixes.passage)


class StoreEmbedder:
    """An embedder whose vectors are checked against the store's before they are written or searched with."""

    def __init__(self, embedder: PrefixedEmbedder, catalog: Collection) -> None:
        self.unchecked = embedder
        """As the settings have it."""
        self._in_use = embedder
        self._catalog = catalog
        self._trusted_until = 0.0
        self.name = embedder.name

    async def check(self) -> bool:
        """Refuses a store that belongs to another model. Returns False if it belongs to none yet."""
        recorded = await self._catalog.one(EmbeddingRecord, EMBEDDING)
        if recorded and recorded.reindexing:
            raise Unavailable(f"the move to {recorded.model} is unfinished; run `backscroll reindex`")
        if recorded and recorded.model != (model := self.unchecked.model).name:
            raise Unavailable(
                f"the store's vectors were made by {recorded.model}, not {model.name}; "
                "set BACKSCROLL_EMBEDDING_MODEL back, or run `backscroll reindex`"
            )
        # A store keeps the prefixes that it was filled with, or none, until it is reindexed.
        prefixes = recorded and Prefixes(recorded.query_prefix, recorded.passage_prefix)
        if prefixes and prefixes != self._in_use.prefixes:
            self._in_use = PrefixedEmbedder(self.unchecked.model, prefixes)
            self.name = self._in_use.name
        return recorded is not None

    async def embed(self, texts: Sequence[str]) -> Vectors:
        while True:
            # In this order, a misspelt model is never recorded.
            used = self._in_use
            vectors = await used.embed(texts)
            while not await self.check():
                await self._catalog.save([embedding_record(used)])
            if used is self._in_use:
                return vectors

    async def embed_query(self, text: str) -> Vectors:
        # Another process may fill the store, or reindex it, at any time after this one opened it.
        if time.monotonic() > self._trusted_until and await self.check():
            self._trusted_until = time.monotonic() + TRUSTED_SECONDS
        return await self._in_use.embed_query(text)

    async def embed_example(self, text: str) -> Vectors:
        return await self._in_use.embed_example(text)

    async def load(self) -> None:
        await self.unchecked.load()

    async def close(self) -> None:
        await self.unchecked.close()
