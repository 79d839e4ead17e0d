"""What some embedders were trained to see before a question, and before a text that is searched."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from backscroll.inference.embedder import Embedder, Vectors
from backscroll.model.ids import digest
from backscroll.settings import Settings


class Prefixes(NamedTuple):
    query: str = ""
    passage: str = ""


_INSTRUCTED = Prefixes("Instruct: Given a question, retrieve passages that answer the question\nQuery: ")
# By a part of the name, since each server has its own spelling of the rest. The first match counts.
_KNOWN = {
    r"qwen3-embedding|\be5-.*instruct": _INSTRUCTED,
    r"\be5-(?:small|base|large)": Prefixes("query: ", "passage: "),
    r"nomic-embed-text": Prefixes("search_query: ", "search_document: "),
    r"embeddinggemma": Prefixes("task: search result | query: ", "title: none | text: "),
    r"arctic-embed(?:2|-[ml]-v2)": Prefixes("query: "),
    r"arctic-embed|mxbai-embed-large|bge-(?:small|base|large)-en": Prefixes(
        "Represent this sentence for searching relevant passages: "
    ),
}


def prefixes_for(settings: Settings) -> Prefixes:
    given = settings.embedding_query_prefix, settings.embedding_passage_prefix
    if any(given):
        return Prefixes(*("" if prefix in (None, "none") else prefix or "" for prefix in given))
    name = settings.embedding_model.lower()
    return next((known for pattern, known in _KNOWN.items() if re.search(pattern, name)), Prefixes())


class PrefixedEmbedder:
    def __init__(self, model: Embedder, prefixes: Prefixes) -> None:
        self.model, self.prefixes = model, prefixes
        self.name = f"{model.name}+{digest(prefixes.passage)[:8]}" if prefixes.passage else model.name
        """Marks each record's vectors, so it differs wherever they would."""

    async def load(self) -> None:
        await self.model.load()

    async def embed(self, texts: Sequence[str]) -> Vectors:
        return await self.model.embed([self.prefixes.passage + text for text in texts])

    async def embed_query(self, text: str) -> Vectors:
        return await self.model.embed_query(self.prefixes.query + text)

    async def embed_example(self, text: str) -> Vectors:
        return await self.model.embed_query(self.prefixes.passage + text)

    async def close(self) -> None:
        await self.model.close()
