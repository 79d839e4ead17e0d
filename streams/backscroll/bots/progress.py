"""How far a bot has read. It holds no text, and losing it costs only reading again."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from backscroll.model.errors import Unavailable

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS marks (
    scope TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (scope, key)
) WITHOUT ROWID;
"""


class Progress:
    """Small values, by scope and key."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._reported():
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            self._db = sqlite3.connect(path)
            self._db.executescript(_SCHEMA)

    def get(self, scope: str, key: str) -> str | None:
        with self._reported():
            row = self._db.execute(
                "SELECT value FROM marks WHERE scope = ? AND key = ?", (scope, key)
            ).fetchone()
        return row[0] if row else None

    def all(self, scope: str) -> dict[str, str]:
        with self._reported():
            return dict(self._db.execute("SELECT key, value FROM marks WHERE scope = ?", (scope,)))

    def scopes_holding(self, value: str) -> list[str]:
        with self._reported():
            return [
                row[0]
                for row in self._db.execute("SELECT DISTINCT scope FROM marks WHERE value = ?", (value,))
            ]

    def put(self, scope: str, values: dict[str, str]) -> None:
        with self._reported(), self._db:
            self._db.executemany(
                "REPLACE INTO marks VALUES (?, ?, ?)", [(scope, *pair) for pair in values.items()]
            )

    def drop(self, scope: str, keys: Iterable[str]) -> None:
        with self._reported(), self._db:
            self._db.executemany(
                "DELETE FROM marks WHERE scope = ? AND key = ?", [(scope, key) for key in keys]
            )

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            raise Unavailable(f"the bot cannot keep its progress in {self._path}: {error}") from None
