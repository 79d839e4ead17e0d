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
from backscroll.engine.handlers.messages import can_share_a_write, write_messages

__all__ = [
    "browsing",
    "can_share_a_write",
    "erasing",
    "namespaces",
    "recalling",
    "remembering",
    "reworking",
    "status",
    "summarising",
    "transfer",
    "write_messages",
]
