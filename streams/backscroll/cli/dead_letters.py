"""`backscroll dead-letters`: rejected Kafka records, and chunks that the model could not process."""

import asyncio
import math
from collections.abc import AsyncIterator

import typer

from backscroll import Profile
from backscroll.cli.display import one_line
from backscroll.cli.shell import FAILURE, JsonOption, emit, warn
from backscroll.client.connection import transport_for
from backscroll.client.transport import Transport, opened, pages
from backscroll.model.ids import DEFAULT_NAMESPACE, ProfileRef
from backscroll.model.requests import ListFailures, ListNamespaces
from backscroll.model.results import Failure
from backscroll.model.wire import Wire
from backscroll.settings import Settings

app = typer.Typer(help="List or retry rejected records and failed chunks.", no_args_is_help=True)


class _Chunks(Failure):
    kind: str = "chunks"
    namespace: str


class _Retried(Wire):
    records: int = 0
    too_large: int = 0
    chunks: int = 0
    failed_again: int = 0


@app.command("list")
def list_all(as_json: JsonOption = False) -> None:
    """List what has not been retried, one to a line."""
    if not asyncio.run(_list(Settings.load(), as_json)):
        warn("No dead letters and no failed chunks.")


@app.command()
def retry(as_json: JsonOption = False) -> None:
    """Send rejected records back to their topics, and queue failed chunks again."""
    done = asyncio.run(_retry(Settings.load()))
    lines = [f"{done.records:,} records sent again, {done.chunks:,} chunks queued again"]
    if done.too_large:
        lines.append(f"{done.too_large:,} records are too large to send again")
    if done.failed_again:
        lines.append(f"{done.failed_again:,} chunks failed again")
    emit(done, as_json, "\n".join(lines))
    if done.failed_again:
        raise typer.Exit(FAILURE)


async def _list(settings: Settings, as_json: bool) -> int:
    count = 0
    if settings.transport == "kafka":
        from backscroll.kafka.dead_letters import list_dead_letters

        async for letter in list_dead_letters(settings):
            count += 1
            line = f"{letter.rejected_at:%Y-%m-%d %H:%M:%S}  {letter.origin}  {letter.key}  {letter.reason}"
            emit(letter, as_json, one_line(line))
    async with opened(transport_for(settings)) as transport:
        async for ref, failure in _failures(transport):
            count += 1
            line = f"{failure.chunks:,} failed chunks  {ref.key}  {failure.problem}"
            emit(_Chunks(**dict(failure), namespace=ref.namespace), as_json, one_line(line))
    return count


async def _retry(settings: Settings) -> _Retried:
    done = _Retried()
    if settings.transport == "kafka":
        from backscroll.kafka.dead_letters import retry_dead_letters

        retried = await retry_dead_letters(settings)
        done.records, done.too_large = retried.sent, retried.skipped
    async with opened(transport_for(settings)) as transport:
        async for ref, _ in _failures(transport):
            profile = Profile(lambda: transport, ref)
            done.chunks += await profile.retry()
            if settings.transport == "embedded":
                # No worker goes on after this process.
                done.failed_again += (await profile.flush(timeout=math.inf)).failed
    return done


async def _failures(transport: Transport) -> AsyncIterator[tuple[ProfileRef, Failure]]:
    async for listed in pages(transport, ProfileRef.whole(DEFAULT_NAMESPACE), ListNamespaces()):
        for namespace in listed.namespaces:
            async for page in pages(transport, ProfileRef.whole(namespace.name), ListFailures()):
                for failure in page.failures:
                    yield ProfileRef(namespace.name, failure.profile), failure
