"""A limit on the bytes in flight."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager


class ByteBudget:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._spent = 0
        self._turn = asyncio.Lock()
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def spend(self, fill: Callable[[], Awaitable[int]]) -> AsyncIterator[None]:
        """Waits in turn until there is room, then holds the bytes that `fill` says it took."""
        async with self._turn:
            while self._spent >= self._limit:
                self._freed.clear()
                await self._freed.wait()
            size = await fill()
            self._spent += size
        try:
            yield
        finally:
            self._spent -= size
            self._freed.set()
