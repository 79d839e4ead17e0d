"""The commands that run until they are stopped: `backscroll worker`, `serve` and `mcp`."""

import asyncio
import logging
import signal
from enum import StrEnum
from typing import Annotated

import typer

from backscroll.cli.shell import ProfileArgument, exit_on_error, warn, with_client
from backscroll.client.connection import Client, transport_for
from backscroll.model.errors import InvalidInput
from backscroll.model.ids import ProfileRef
from backscroll.settings import Settings


class Role(StrEnum):
    INGEST = "ingest"
    RECALL = "recall"


def worker(
    role: Annotated[Role | None, typer.Option(help="Do only this. By default a worker does both.")] = None,
) -> None:
    """Process the Kafka topics into OpenSearch, and answer questions."""
    from backscroll.agents.worker import run_worker

    roles = [role] if role else list(Role)
    raise typer.Exit(run_worker(Settings.load(), {role.value for role in roles}))


def serve(
    host: Annotated[str, typer.Option(help="Any but a loopback address needs a token.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8765,
) -> None:
    """Serve the HTTP API, MCP, and a page to inspect memory."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    with exit_on_error():
        asyncio.run(_serve(Settings.load(), host, port))


async def _serve(settings: Settings, host: str, port: int) -> None:
    from backscroll.web.server import listening
    from backscroll.web.tokens import Tokens

    if settings.transport == "http":
        raise InvalidInput("to serve, BACKSCROLL_URL must be kafka://, or empty for the embedded store")
    tokens = Tokens(settings)
    async with listening(transport_for(settings), tokens, host, port) as server:
        # uvicorn raises the signal again once it has stopped, which would end us with the store still open.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: server.stop())
        warn(f"Serving at {server.url}" + ("" if tokens.required else " (no token set: this machine only)"))
        await server.serve()


def mcp(
    profile: ProfileArgument,
    sessions: Annotated[
        list[str] | None,
        typer.Option(
            "--sessions", "--session", metavar="NAME", help="Read and write only these. Repeat for each."
        ),
    ] = None,
    profiles: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="Also recall from these profiles of the namespace. Repeat for each."
        ),
    ] = None,
) -> None:
    """Give an agent this profile as MCP tools, on stdin and stdout."""
    from backscroll.mcp.server import serve_stdio
    from backscroll.mcp.target import Target

    with exit_on_error():
        ref = ProfileRef.parse(profile)

    async def serve_to_agent(client: Client) -> None:
        further = [client.profile(name) for name in profiles or ()]
        await serve_stdio(Target.of(client.profile(ref.name), further, sessions))

    # The SDK reads stdin in a thread that cannot be cancelled, so Ctrl-C would wait for another line.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with_client(serve_to_agent, ref.namespace)
