"""Texts as vectors."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

Vectors = NDArray[np.float32]


class Embedder(Protocol):
    name: str

    async def load(self) -> None:
        """Gets the model ready now, and not at its first use."""

    async def embed(self, texts: Sequence[str]) -> Vectors:
        """One unit row for each text."""

    async def embed_query(self, text: str) -> Vectors:
        """One unit vector. It never waits behind a backlog of `embed` calls."""

    async def close(self) -> None: ...


class SearchEmbedder(Embedder, Protocol):
    async def embed_example(self, text: str) -> Vectors:
        """The vector that a text would be stored with, as promptly as a query's."""


def unit_rows(rows: ArrayLike) -> Vectors:
    """OpenSearch refuses a zero vector, so a row with no direction is given an arbitrary one."""
    matrix = np.array(rows, dtype=np.float32)
    matrix[~(np.isfinite(matrix).all(axis=1) & matrix.any(axis=1))] = 1
    matrix /= np.linalg.norm(matrix, axis=1, keepdims=True)
    return matrix


def no_rows() -> Vectors:
    return np.empty((0, 0), dtype=np.float32)
