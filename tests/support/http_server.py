"""The real application on a free loopback port, in a thread with a loop of its own.

    with http_server(backend.transport()) as url: ...
    with http_server(settings=Settings.load(token=SecretStr("secret"))) as url: ...

The server opens and closes the transport. With none, it makes the one that the settings name.
"""

import asyncio
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager

from backscroll.client.connection import transport_for
from backscroll.settings import Settings
from backscroll.web.server import listening
from backscroll.web.tokens import Tokens


@contextmanager
def http_server(transport=None, settings=None):
    settings = settings or Settings.load()
    ready = Future()

    async def run():
        async with listening(
            transport or transport_for(settings), Tokens(settings), "127.0.0.1", 0
        ) as server:
            ready.set_result(server)
            await server.serve()

    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(asyncio.run, run())
        wait([ready, running], return_when=FIRST_COMPLETED)
        if running.done():
            running.result()
        try:
            yield ready.result().url
        finally:
            ready.result().stop()
            running.result()
