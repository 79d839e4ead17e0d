"""Chooses the embedder that the settings ask for."""

from backscroll.inference.embedder import Embedder
from backscroll.inference.local_embedder import LocalEmbedder
from backscroll.inference.remote_embedder import RemoteEmbedder
from backscroll.settings import Settings


def make_embedder(settings: Settings) -> Embedder:
    """Does no I/O: the model is loaded when it is first needed."""
    if settings.embedding_base_url:
        return RemoteEmbedder(settings)
    return LocalEmbedder(settings.embedding_model, settings.model_cache)
