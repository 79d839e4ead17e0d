"""One handler for each operation, registered on import. Writes of messages share `write_messages`."""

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
from backscroll.engine.handlers.messages import MessageWrite, can_share_a_write, write_messages

__all__ = [
    "MessageWrite",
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
