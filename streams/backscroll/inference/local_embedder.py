"""Embeddings from fastembed, in this process."""

import asyncio
import logging
import os
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from backscroll.batching import batched
from backscroll.inference.embedder import Vectors, no_rows, unit_rows
from backscroll.inference.errors import ModelDown
from backscroll.model.errors import InvalidInput
from backscroll.model.wire import quote_value

if TYPE_CHECKING:
    from fastembed import TextEmbedding

_MINILM = "Xenova/all-MiniLM-L6-v2"
_MINILM_DIMENSIONS = 384

# Texts handed to a thread at once. Few, so that callers take turns and a cancelled call stops soon.
_TURN_TEXTS = 4
# No model here reads further, and tokenising the rest would be wasted.
_READ_CHARACTERS = 32_000
_MOST_THREADS = 4
_THREADS = min(os.cpu_count() or 1, _MOST_THREADS)

# About a quarter of a contested core. Any less, and a busy machine would all but stop embedding.
_BACKGROUND_NICENESS = 5


def _lower_priority() -> None:
    """So that questions get the cores first. Only on Linux does `nice` apply to one thread."""
    if sys.platform == "linux":
        os.nice(_BACKGROUND_NICENESS)


# ONNX's own threads spin while they wait, so each text runs on one thread and several run side by side.
_background = ThreadPoolExecutor(_THREADS, "backscroll-embed", _lower_priority)
_queries = ThreadPoolExecutor(_MOST_THREADS, "backscroll-query")

_loading = threading.Lock()
_loaded: dict[tuple[str, Path], "TextEmbedding"] = {}


class LocalEmbedder:
    def __init__(self, name: str, cache: Path) -> None:
        self.name = name
        self._cache = cache

    async def load(self) -> None:
        await self._model()

    async def embed(self, texts: Sequence[str]) -> Vectors:
        if not texts:
            return no_rows()
        model, loop = await self._model(), asyncio.get_running_loop()
        # A call queues few turns at once, so that a short one never waits for the whole of a long one.
        lanes = asyncio.Semaphore(_THREADS + 1)

        async def turn(some: list[str]) -> Vectors:
            async with lanes:
                return await loop.run_in_executor(_background, _passages, model, some)

        return np.concatenate(await asyncio.gather(*map(turn, batched(texts, _TURN_TEXTS))))

    async def embed_query(self, text: str) -> Vectors:
        return await asyncio.get_running_loop().run_in_executor(_queries, _query, await self._model(), text)

    async def close(self) -> None:
        """The model stays loaded, for the process's other embedders."""

    async def _model(self) -> "TextEmbedding":
        return _loaded.get((self.name, self._cache)) or await asyncio.to_thread(_load, self.name, self._cache)


def _passages(model: "TextEmbedding", texts: Sequence[str]) -> Vectors:
    # An int8 model scales its activations over the whole batch, which would make a vector depend on
    # its neighbours. One at a time it does not, and nothing is spent on padding.
    return unit_rows([row for text in texts for row in model.passage_embed([text[:_READ_CHARACTERS]])])


def _query(model: "TextEmbedding", text: str) -> Vectors:
    vector: Vectors = unit_rows(list(model.query_embed(text)))[0]
    return vector


def _load(name: str, cache: Path) -> "TextEmbedding":
    with _loading:
        if (name, cache) not in _loaded:
            _loaded[name, cache] = _open(name, cache)
        return _loaded[name, cache]


def _open(name: str, cache: Path) -> "TextEmbedding":
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType
    from loguru import logger
    from tqdm import tqdm  # type: ignore[import-untyped]

    class NoBar(tqdm):  # type: ignore[misc]
        def __init__(self, *args: object, **options: object) -> None:
            super().__init__(*args, **{**options, "disable": True})

    # Both libraries log each failed attempt, and we say it once.
    logger.disable("fastembed")
    logging.getLogger("huggingface_hub").setLevel(logging.CRITICAL)

    if not any(known["model"] == _MINILM for known in TextEmbedding.list_supported_models()):
        TextEmbedding.add_custom_model(
            _MINILM,
            PoolingType.MEAN,
            normalization=True,
            sources=ModelSource(hf=_MINILM),
            dim=_MINILM_DIMENSIONS,
            model_file="onnx/model_quantized.onnx",
        )
    try:
        description = TextEmbedding._get_model_description(name)
    except ValueError:
        raise InvalidInput(
            f"BACKSCROLL_EMBEDDING_MODEL: fastembed has no model {quote_value(name)}. "
            "For a model behind an endpoint, set BACKSCROLL_EMBEDDING_BASE_URL too"
        ) from None
    try:
        # Left to itself, fastembed sleeps for 12 s between attempts. It looks in the cache first.
        folder = TextEmbedding.download_model(description, str(cache), retries=1, tqdm_class=NoBar)
        return TextEmbedding(name, str(cache), threads=1, specific_model_path=str(folder))
    except Exception as error:  # ONNX Runtime's errors have no common base.
        raise ModelDown(
            f"Cannot load the embedding model {name}: it is not usable in {cache} "
            "and could not be downloaded there from huggingface.co"
        ) from error
