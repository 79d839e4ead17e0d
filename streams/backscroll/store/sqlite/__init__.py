"""The embedded store: one SQLite file for each scope."""

from backscroll.store.sqlite.store import SqliteStore

__all__ = ["SqliteStore"]
