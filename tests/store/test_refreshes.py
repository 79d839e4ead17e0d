import asyncio

import pytest

from backscroll.model.errors import Unavailable
from backscroll.store.opensearch.refreshes import Refreshes


class Server:
    """Each refresh lasts until the test settles it."""

    def __init__(self):
        self.sent = asyncio.Queue()
        self.refreshes = Refreshes(self._refresh)

    async def _refresh(self):
        self.sent.put_nowait(reply := asyncio.get_running_loop().create_future())
        await reply

    async def serving(self, call):
        task = asyncio.create_task(call)
        return task, await self.sent.get()


@pytest.fixture
async def server():
    server = Server()
    yield server
    assert server.sent.empty()


async def test_catching_up_sends_nothing_once_any_refresh_has_shown_the_write(server):
    server.refreshes.wrote("a")
    other, reply = await server.serving(server.refreshes.refresh("b"))
    joining = asyncio.create_task(server.refreshes.catch_up("a"))
    await asyncio.sleep(0)
    assert not joining.done()
    reply.set_result(None)
    await asyncio.gather(other, joining)
    await server.refreshes.catch_up("a")


@pytest.mark.parametrize("wait", [Refreshes.refresh, Refreshes.catch_up])
async def test_a_refresh_that_was_sent_before_a_write_does_not_count_for_it(server, wait):
    earlier, reply = await server.serving(server.refreshes.refresh("a"))
    server.refreshes.wrote("a")
    later = asyncio.gather(wait(server.refreshes, "a"), wait(server.refreshes, "a"))
    reply.set_result(None)
    await earlier
    reply = await server.sent.get()
    assert not later.done()
    reply.set_result(None)
    await later


async def test_a_failed_refresh_leaves_its_writes_to_the_next(server):
    server.refreshes.wrote("a")
    failing, reply = await server.serving(server.refreshes.catch_up("a"))
    reply.set_exception(Unavailable("down"))
    with pytest.raises(Unavailable):
        await failing
    again, reply = await server.serving(server.refreshes.catch_up("a"))
    reply.set_result(None)
    await again


async def test_a_caller_that_gives_up_leaves_the_refresh_to_the_others(server):
    leaving = asyncio.create_task(server.refreshes.refresh("a"))
    staying, reply = await server.serving(server.refreshes.refresh("b"))
    leaving.cancel()
    await asyncio.wait([leaving])
    assert not reply.cancelled()
    reply.set_result(None)
    await staying
