"""Embeddings from an OpenAI-compatible endpoint."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from backscroll.batching import batched
from backscroll.inference.embedder import Vectors, no_rows, unit_rows
from backscroll.inference.endpoint import Endpoint
from backscroll.inference.errors import ModelDown, ModelMisconfigured, OverContext, Rejected, TimedOut
from backscroll.settings import Settings

_BATCH_TEXTS = 32
_BATCHES_IN_FLIGHT = 4
_READ_CHARACTERS = 8000
_SHORTEST_CUT = 200
# Of a recall's time. The rest is for searching by text instead, and for the answer.
_QUERY_SHARE = 0.4
# An empty text is refused too.
_NOTHING = "-"


class RemoteEmbedder:
    def __init__(self, settings: Settings) -> None:
        self.name = settings.embedding_model
        # The chat model's key goes to no other server.
        shared_key = settings.llm_api_key if settings.embedding_base_url == settings.llm_base_url else None
        self._endpoint = Endpoint(
            settings.embedding_base_url,
            settings.embedding_api_key or shared_key,
            settings.llm_timeout,
            "BACKSCROLL_EMBEDDING",
        )
        self._query_seconds = settings.recall_timeout * _QUERY_SHARE
        self._slots = asyncio.Semaphore(_BATCHES_IN_FLIGHT)

    async def load(self) -> None:
        # An outage must not stop a worker from starting: it can store, and recall by text.
        with suppress(ModelDown):
            await self.embed(["ready"])

    async def embed(self, texts: Sequence[str]) -> Vectors:
        rows = []
        for batch in batched(texts, _BATCH_TEXTS):
            async with self._slots:
                rows.append(await self._fitted(batch, _READ_CHARACTERS))
        return np.concatenate(rows) if rows else no_rows()

    async def embed_query(self, text: str) -> Vectors:
        try:
            async with asyncio.timeout(self._query_seconds):
                vector: Vectors = (await self._fitted([text], _READ_CHARACTERS))[0]
        except TimeoutError:
            raise TimedOut(f"{self.name} did not answer within BACKSCROLL_RECALL_TIMEOUT") from None
        return vector

    async def close(self) -> None:
        await self._endpoint.close()

    async def _fitted(self, texts: Sequence[str], characters: int) -> Vectors:
        """Servers refuse what a local model would cut short, so cut until it fits."""
        cut = [text[:characters].strip() or _NOTHING for text in texts]
        try:
            return await self._request(cut)
        except (Rejected, ModelMisconfigured) as error:
            longest = min(characters, max(map(len, texts)))
            if isinstance(error, OverContext) and longest > _SHORTEST_CUT:
                return await self._fitted(texts, longest // 2)
        # A text that is refused for what it says must not hold up the rest. It is still found by its words.
        stand_in = await self._stand_in()
        if not (half := len(texts) // 2):
            # The refusal may have been a passing one.
            with suppress(Rejected, ModelMisconfigured):
                return await self._request(cut)
            return stand_in
        return np.concatenate([await self._fitted(part, characters) for part in (texts[:half], texts[half:])])

    async def _stand_in(self) -> Vectors:
        try:
            return await self._request([_NOTHING])
        except Rejected as error:
            raise ModelMisconfigured(f"{error}. Is {self.name} an embedding model?") from None

    async def _request(self, texts: list[str]) -> Vectors:
        async with self._endpoint.calling(self.name) as client:
            try:
                reply = await client.embeddings.create(model=self.name, input=texts, encoding_format="float")
            except (AttributeError, ValueError):  # The client reads the body without checking it.
                raise self._endpoint.not_the_protocol() from None
        if len(getattr(reply, "data", None) or ()) != len(texts):
            raise self._endpoint.not_the_protocol()
        return unit_rows([item.embedding for item in sorted(reply.data, key=lambda item: item.index or 0)])
