"""The served store: one OpenSearch index for all scopes."""

from backscroll.store.opensearch.store import OpenSearchStore

__all__ = ["OpenSearchStore"]
