"""The store and the models that an engine works with."""

from dataclasses import dataclass
from typing import Any, Self

from backscroll.engine.vectors import StoreEmbedder
from backscroll.inference.chat import ChatModel, make_chat_model
from backscroll.inference.embedder import Embedder
from backscroll.inference.local_embedder import LocalEmbedder
from backscroll.inference.prefixes import PrefixedEmbedder, prefixes_for
from backscroll.inference.remote_embedder import RemoteEmbedder
from backscroll.pipeline.extract.extractor import Extractor
from backscroll.pipeline.extract.rule_extractor import RuleExtractor
from backscroll.settings import Settings
from backscroll.store.collection import Collection
from backscroll.store.interface import CATALOG, Store


@dataclass(frozen=True)
class Services:
    settings: Settings
    store: Store
    catalog: Collection
    embedder: StoreEmbedder
    chat: ChatModel | None
    writer: ChatModel | None
    """The model that makes and merges memories: `chat`, unless that is for recall only."""
    extractor: Extractor[Any]

    @classmethod
    def of(cls, settings: Settings, store: Store) -> Self:
        catalog = Collection(store.scope(CATALOG))
        embedder = StoreEmbedder(PrefixedEmbedder(make_embedder(settings), prefixes_for(settings)), catalog)
        chat = make_chat_model(settings)
        writer = chat if settings.extraction == "model" else None
        return cls(settings, store, catalog, embedder, chat, writer, _extractor(writer, embedder))

    async def close(self) -> None:
        await self.embedder.close()
        if self.chat:
            await self.chat.close()
        await self.store.close()


def _extractor(chat: ChatModel | None, embedder: Embedder) -> Extractor[Any]:
    if chat is None:
        return RuleExtractor()
    from backscroll.pipeline.extract.by_model import ModelExtractor

    return ModelExtractor(chat, embedder)


def make_embedder(settings: Settings) -> Embedder:
    """Does no I/O: the model is loaded when it is first needed."""
    if settings.embedding_base_url:
        return RemoteEmbedder(settings)
    return LocalEmbedder(settings.embedding_model, settings.model_cache)
