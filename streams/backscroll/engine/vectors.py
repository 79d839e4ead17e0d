"""Vectors of two models cannot be compared, so a store keeps to the model that it was first filled with."""

from collections.abc import Sequence

from backscroll.inference.embedder import Embedder
from backscroll.model.errors import Unavailable
from backscroll.store.collection import Collection
from backscroll.store.interface import Vectors
from backscroll.store.records import EmbeddingRecord

EMBEDDING = "embedding"


class StoreEmbedder:
    """An embedder whose vectors are checked against the store's before they can be written."""

    def __init__(self, embedder: Embedder, catalog: Collection) -> None:
        self.unchecked = embedder
        self._catalog = catalog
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
        return await self.unchecked.embed_query(text)

    async def load(self) -> None:
        await self.unchecked.load()

    async def close(self) -> None:
        await self.unchecked.close()
