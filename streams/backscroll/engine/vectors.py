"""Vectors of two models cannot be compared, so a store keeps to the model that it was first filled with."""

import time
from collections.abc import Sequence

from backscroll.inference.embedder import Embedder
from backscroll.model.errors import Unavailable
from backscroll.store.collection import Collection
from backscroll.store.interface import Vectors
from backscroll.store.records import EmbeddingRecord

EMBEDDING = "embedding"
TRUSTED_SECONDS = 1


class StoreEmbedder:
    """An embedder whose vectors are checked against the store's before they are written or searched with."""

    def __init__(self, embedder: Embedder, catalog: Collection) -> None:
        self.unchecked = embedder
        self._catalog = catalog
        self._trusted_until = 0.0
        self.name = embedder.name

    async def check(self) -> bool:
        """Refuses a store that belongs to another model. Returns False if it belongs to none yet."""
        recorded = await self._catalog.one(EmbeddingRecord, EMBEDDING)
        if recorded and recorded.reindexing:
            raise Unavailable(f"the move to {recorded.model} is unfinished; run `backscroll reindex`")
        if recorded and recorded.model != self.name:
            raise Unavailable(
                f"the store's vectors were made by {recorded.model}, not {self.name}; "
                "set BACKSCROLL_EMBEDDING_MODEL back, or run `backscroll reindex`"
            )
        return recorded is not None

    async def embed(self, texts: Sequence[str]) -> Vectors:
        # In this order, a misspelt model is never recorded.
        vectors = await self.unchecked.embed(texts)
        while not await self.check():
            await self._catalog.save([EmbeddingRecord(id=EMBEDDING, model=self.name)])
        return vectors

    async def embed_query(self, text: str) -> Vectors:
        # Another process may fill the store, or reindex it, at any time after this one opened it.
        if time.monotonic() > self._trusted_until and await self.check():
            self._trusted_until = time.monotonic() + TRUSTED_SECONDS
        return await self.unchecked.embed_query(text)

    async def load(self) -> None:
        await self.unchecked.load()

    async def close(self) -> None:
        await self.unchecked.close()
