"""One handler for each operation. Importing a module registers its handlers."""

from backscroll.engine.handlers import (
    browsing,
    erasing,
    namespaces,
    recalling,
    remembering,
    reworking,
    status,
    summarising,
    transfer,
)
from backscroll.engine.handlers.messages import ingest_all

__all__ = [
    "browsing",
    "erasing",
    "ingest_all",
    "namespaces",
    "recalling",
    "remembering",
    "reworking",
    "status",
    "summarising",
    "transfer",
]
