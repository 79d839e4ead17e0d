"""`backscroll export` and `restore` move a profile as JSON Lines; `reindex` moves the store to a model."""

import asyncio
import gzip
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Any

import orjson
import typer
from rich.console import Console

import backscroll
from backscroll.cli import shell
from backscroll.model.errors import InvalidInput, NotFound, Unavailable
from backscroll.model.results import Changed
from backscroll.model.wire import quote_value
from backscroll.settings import Settings
from backscroll.sources.files import STDIN, File, open_path
from backscroll.sources.reader import Problem

if TYPE_CHECKING:
    from backscroll.store.interface import Store

# A profile with nothing in it exports only its header and its end.
_FRAMING_RECORDS = 2


def export(
    profile: shell.ProfileArgument,
    file: Annotated[str, typer.Argument(help="Where to write; .gz is compressed, and - is stdout.")] = "-",
) -> None:
    """Write everything in a profile as JSON Lines. An existing file is replaced, once the export is whole."""

    async def write(source: backscroll.Profile) -> int:
        count = 0
        with _output(file) as output:
            async for record in source.export():
                count += 1
                if record["kind"] == "end" and count == _FRAMING_RECORDS:
                    raise NotFound(f"the profile {quote_value(profile)} has nothing to export")
                output.write(f"{shell.terminal_safe_json(record)}\n".encode())
        return count

    with shell.unwind_on_sigterm():
        shell.warn(f"Exported {shell.with_profile(profile, write):,} records.")


@contextmanager
def _output(file: str) -> Iterator[IO[bytes] | gzip.GzipFile]:
    """A file gets its name only when it is whole, so that a failure spoils no earlier backup."""
    path = Path(file)
    try:
        if file == "-":
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif path.exists() and not path.is_file():
            with path.open("wb") as pipe:
                yield pipe
        else:
            path = path.resolve()
            with tempfile.TemporaryDirectory(dir=path.parent, prefix=".export-") as folder:
                (draft := Path(folder, path.name)).touch(mode=0o600)
                with gzip.open(draft, "wb") if path.suffix == ".gz" else draft.open("wb") as output:
                    yield output
                draft.replace(path)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Unavailable(f"{file}: cannot be written: {error.strerror}") from None


def restore(
    profile: shell.ProfileArgument,
    file: Annotated[str, typer.Argument(help="An export, gzipped or not; - is stdin.")] = STDIN,
    as_json: shell.JsonOption = False,
) -> None:
    """Store an export in a profile. The whole file is checked before any of it is stored."""

    async def read(target: backscroll.Profile) -> int:
        with ExitStack() as resources:
            source = open_path(file, resources)
            if not isinstance(source, File):
                raise InvalidInput(f"{file}: an export is one file, not a folder or a zip")
            await _check(source)
            return await target.restore(_records(source))

    with shell.unwind_on_sigterm():
        count = shell.with_profile(profile, read)
    shell.emit(
        Changed(count=count), as_json, f"Restored. {count:,} messages, statements and markers were new here."
    )


async def _check(source: File) -> None:
    from backscroll.lifecycle.backup import archive

    try:
        async for _ in archive.checked(_records(source)):
            pass
    except Problem as problem:
        raise InvalidInput(problem.located(source.name)) from None
    except InvalidInput as error:
        raise InvalidInput(f"{source.name}: {error}") from None


async def _records(source: File) -> AsyncIterator[Any]:
    blank = 0
    for number, line in source.lines():
        if line.isspace():
            blank = blank or number
            continue
        if blank:
            raise InvalidInput(f"line {blank}: is blank; an export has a record on every line")
        try:
            yield orjson.loads(line)
        except orjson.JSONDecodeError:
            cause = "is not JSON" if line.endswith("\n") else "is not JSON; the export may be cut short"
            raise InvalidInput(f"line {number}: {cause}") from None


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
