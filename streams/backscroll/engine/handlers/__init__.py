"""One handler for each operation, registered on import. Writes of messages share `write_messages`."""

from backscroll.engine.handlers import (
    correcting,
    namespaces,
    previewing,
    privacy,
    reading,
    remembering,
    status,
    transfer,
)

__all__ = [
    "correcting",
    "namespaces",
    "previewing",
    "privacy",
    "reading",
    "remembering",
    "status",
    "transfer",
]
