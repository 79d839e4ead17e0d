"""Hashed words in the embedder's place, to fill a large store in minutes.

The vectors have the real size, and texts that share words lie near each other. Run as a module, this is the
`backscroll` command with them.
"""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from backscroll.engine import services
from backscroll.inference import local_embedder
from backscroll.inference.embedder import Vectors, unit_rows

_WORDS = np.random.default_rng(0).standard_normal((4096, 384), dtype=np.float32)


class HashedWords(local_embedder.LocalEmbedder):
    async def load(self) -> None:
        """There is no model."""

    async def embed(self, texts: Sequence[str]) -> Vectors:
        return unit_rows([_sum_of_words(text) for text in texts])

    async def embed_query(self, text: str) -> Vectors:
        return (await self.embed([text]))[0]


def _sum_of_words(text: str) -> Vectors:
    return _WORDS[[zlib.crc32(word) % len(_WORDS) for word in text.lower().encode().split()]].sum(axis=0)


@contextmanager
def in_place() -> Iterator[None]:
    real, services.LocalEmbedder = services.LocalEmbedder, HashedWords
    try:
        yield
    finally:
        services.LocalEmbedder = real


if __name__ == "__main__":
    from backscroll.cli import main

    with in_place():
        main()
