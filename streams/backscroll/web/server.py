"""Listening, and serving until told to stop."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

import uvicorn

from backscroll.client.transport import Transport, opened
from backscroll.model.errors import InvalidInput, Unavailable
from backscroll.model.network import is_loopback
from backscroll.model.wire import quote_value
from backscroll.web.app import create_app
from backscroll.web.tokens import Tokens

# Longer than clients and proxies keep an idle connection, so that none is closed as it is being reused.
KEEP_ALIVE_SECONDS = 75
SHUTDOWN_SECONDS = 10


@dataclass(frozen=True)
class BoundServer:
    """Connections are queued from now on, and answered once `serve` runs."""

    url: str
    _server: uvicorn.Server
    _socket: socket.socket

    async def serve(self) -> None:
        await self._server.serve([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True


@asynccontextmanager
async def listening(transport: Transport, tokens: Tokens, host: str, port: int) -> AsyncIterator[BoundServer]:
    """Opens the transport, and closes it afterwards."""
    if not tokens.required and not is_loopback(host):
        raise InvalidInput(
            f"{quote_value(host)} is not a loopback address; set BACKSCROLL_TOKEN to serve other machines"
        )
    config = uvicorn.Config(
        create_app(transport, tokens),
        ws="none",
        log_config=None,
        # A path holds the name of a profile, which is often a person's.
        access_log=False,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )
    with _bind(host, port) as listener:
        async with opened(transport):
            name = f"[{host}]" if ":" in host else host
            yield BoundServer(f"http://{name}:{listener.getsockname()[1]}", uvicorn.Server(config), listener)


def _bind(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise Unavailable(f"cannot listen on port {port}: {error.strerror}") from None
    # asyncio sets this only on sockets of its own making. Without it, each reply waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
