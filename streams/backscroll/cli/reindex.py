"""`backscroll reindex`: moves the store to the embedding model that the settings name."""

import asyncio
from typing import TYPE_CHECKING

from rich.console import Console

from backscroll.cli import shell
from backscroll.model.errors import InvalidInput
from backscroll.model.results import Changed
from backscroll.settings import Settings

if TYPE_CHECKING:
    from backscroll.store.interface import Store


def reindex(as_json: shell.JsonOption = False) -> None:
    """Move the whole store to BACKSCROLL_EMBEDDING_MODEL. If it is interrupted, run it again."""
    from backscroll.engine.reindex import reindex as move

    with shell.exit_on_error(), Console(stderr=True).status("Embedding") as status:
        settings = Settings.load()
        count = asyncio.run(move(settings, _store(settings), lambda n: status.update(f"Embedded {n:,}")))
    text = f"Embedded {count:,} messages and memories. The store now uses {settings.embedding_model}."
    shell.emit(Changed(count=count), as_json, text)


def _store(settings: Settings) -> "Store":
    if settings.transport == "embedded":
        from backscroll.store.sqlite import SqliteStore

        return SqliteStore(settings.home)
    if settings.transport == "kafka":
        from backscroll.store.opensearch import OpenSearchStore

        return OpenSearchStore(settings)
    raise InvalidInput(
        "reindex works on the store itself: run it on the server, with BACKSCROLL_URL unset or kafka://"
    )
