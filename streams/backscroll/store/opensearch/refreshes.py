"""When the index is refreshed. A refresh writes a segment, which costs as much as hundreds of documents."""

import asyncio
import time
from collections.abc import Awaitable, Callable

# When this many scopes write or ask at once, the server rests between refreshes, so that more share each.
CROWD_SCOPES = 4
REST_PER_SECOND_REFRESHED = 3
LONGEST_REST_SECONDS = 0.25


class Refreshes:
    """One at a time, each shared by all who asked before it was sent."""

    def __init__(self, send: Callable[[], Awaitable[object]]) -> None:
        self._send = send
        self._sent: asyncio.Task[None] | None = None
        self._next: asyncio.Task[None] | None = None
        self._asking: set[str] = set()
        # The scopes written since the last refresh was sent, and those that it has yet to show.
        self._written: set[str] = set()
        self._showing: set[str] = set()
        self._rested = 0.0

    def wrote(self, scope: str) -> None:
        self._written.add(scope)

    async def refresh(self, scope: str) -> None:
        """Waits for one that is sent after this call."""
        self._asking.add(scope)
        if self._next is None:
            self._next = asyncio.create_task(self._run())
            # Its callers may all have been cancelled by the time it fails.
            self._next.add_done_callback(lambda task: task.cancelled() or task.exception())
        await asyncio.shield(self._next)

    async def catch_up(self, scope: str) -> None:
        """Waits until this process's writes to the scope are visible, which they often are already."""
        if scope in self._written:
            await self.refresh(scope)
        elif self._sent and scope in self._showing:
            await asyncio.shield(self._sent)

    async def drain(self) -> None:
        if last := self._next or self._sent:
            await asyncio.wait([last])

    async def _run(self) -> None:
        if self._sent:
            await asyncio.wait([self._sent])
        await asyncio.sleep(self._rested - time.monotonic())
        self._sent, self._next = self._next, None
        self._showing, self._written = self._written, set()
        asked, self._asking = self._asking, set()
        started = time.monotonic()
        try:
            await self._send()
        except BaseException:
            self._written |= self._showing
            raise
        finally:
            self._sent = None
        if len(asked | self._asking | self._showing) >= CROWD_SCOPES:
            now = time.monotonic()
            self._rested = now + min((now - started) * REST_PER_SECOND_REFRESHED, LONGEST_REST_SECONDS)
