"""The core of every bot: keeps memory in step with the channels, and answers when spoken to."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import aclosing, closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from backscroll.backoff import exponential, retry
from backscroll.bots.platform import CatchUpNeeded, Change, Channel, Deleted, Platform, Posted, Reply, Request
from backscroll.bots.profile_router import ProfileRouter
from backscroll.bots.progress import Progress
from backscroll.bots.replies import respond
from backscroll.bots.scope import scope_of
from backscroll.client.connection import Client
from backscroll.model.clock import now_ms, to_ms
from backscroll.model.errors import BackscrollError, NotFound, Unauthorized, Unavailable
from backscroll.model.message import Message

log = logging.getLogger(__name__)

_FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 30
_HISTORY_WAIT_SECONDS = 10
_STILL_READING = "\n(I am still reading this channel's history.)"
_OUT_OF_REACH = Reply("I can't reach my memory just now. Please try again later.")


async def watch(
    platform: Platform, client: Client, progress_file: Callable[[str], Path], shared: str | None = None
) -> None:
    """Runs until cancelled. Public channels write to the profile `shared`, if there is one."""
    try:
        account = await platform.sign_in()
        with closing(Progress(progress_file(account))) as progress:
            log.info("watching as %s", account)
            async with asyncio.TaskGroup() as tasks:
                await _Watcher(
                    platform, client, ProfileRouter(client, progress, shared), progress, tasks
                ).run()
    except* BackscrollError as errors:
        raise errors.exceptions[0] from None
    finally:
        await platform.close()


async def _with_retries(work: Callable[[], Awaitable[object]]) -> None:
    """Outlasts an outage. Every write here can be repeated without harm."""
    pauses = exponential(_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS)
    try:
        await retry(work, {Unavailable: pauses}, partial(log.warning, "%s; trying again"))
    except NotFound as error:
        log.warning("%s", error)


class _Watcher:
    def __init__(
        self,
        platform: Platform,
        client: Client,
        router: ProfileRouter,
        progress: Progress,
        tasks: asyncio.TaskGroup,
    ) -> None:
        self._platform = platform
        self._client = client
        self._router = router
        self._progress = progress
        self._tasks = tasks
        self._behind: set[str] = set()
        self._awaited: set[str] = set()
        self._reading: dict[str, asyncio.Task[None]] = {}
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        # Requests from before the first run were answered by an earlier bot, or are stale.
        self._since = int(progress.get("bot", "since") or now_ms())
        progress.put("bot", {"since": str(self._since)})

    async def run(self) -> None:
        while True:
            await _with_retries(self._listen)
            # The platform turned something down. It has been logged, and may not last.
            await asyncio.sleep(_LONGEST_PAUSE_SECONDS)

    async def _listen(self) -> None:
        async with aclosing(self._platform.listen(self._progress)) as events:
            async for event in events:
                if isinstance(event, CatchUpNeeded):
                    self._schedule(event.channel_id, event.routine)
                elif isinstance(event, Request):
                    self._tasks.create_task(self._serve_live(event))
                else:
                    await _with_retries(partial(self._store, [event]))

    def _schedule(self, channel_id: str, routine: bool) -> None:
        self._behind.add(channel_id)
        if not routine:
            self._awaited.add(channel_id)
        if channel_id not in self._reading:
            self._reading[channel_id] = self._tasks.create_task(self._keep_up(channel_id))

    async def _keep_up(self, channel_id: str) -> None:
        while channel_id in self._behind:
            self._behind.remove(channel_id)
            await _with_retries(partial(self._catch_up, channel_id))
        del self._reading[channel_id]
        self._awaited.discard(channel_id)

    async def _catch_up(self, channel_id: str) -> None:
        async with aclosing(self._platform.catch_up(channel_id, self._progress)) as pages:
            async for page in pages:
                await _with_retries(partial(self._store, page))
                for request in page:
                    if isinstance(request, Request) and _said_at(request.message) >= self._since:
                        await self._serve(request)

    async def _store(self, changes: Sequence[Change]) -> None:
        batches: dict[Channel, list[Message]] = {}
        for change in changes:
            if isinstance(change, Posted):
                batches.setdefault(change.channel, []).append(change.message)
            elif isinstance(change, Deleted):
                await self._router.delete(change.channel, change.external_id)
        for channel, messages in batches.items():
            await self._router.store(channel, messages)

    async def _serve_live(self, request: Request) -> None:
        unread = False
        if request.channel.id in self._awaited:
            reading = self._reading[request.channel.id]
            unread = bool((await asyncio.wait([reading], timeout=_HISTORY_WAIT_SECONDS))[1])
        await self._serve(request, unread)

    async def _serve(self, request: Request, unread: bool = False) -> None:
        """Once for each request, though it can come both live and in a catching-up."""
        channel, name = request.channel, str(request.message.external_id)
        answered = f"answered/{channel.id}"
        async with self._turns[channel.id]:
            if self._progress.get(answered, name) is not None:
                return
            try:
                if request.message.edited_at:
                    # Before the mention was added it was stored, and would now be its own evidence.
                    await self._router.delete(channel, name)
                scope = await scope_of(request, self._platform, self._router)
                reply = await respond(self._client, scope, request)
            except Unauthorized:
                raise
            except BackscrollError as error:
                log.warning("a request in %s failed: %s", channel.id, error)
                reply = _OUT_OF_REACH
            if unread:
                reply = replace(reply, text=reply.text + _STILL_READING)
            await _with_retries(partial(self._platform.reply, request, reply))
            self._progress.put(answered, {name: ""})


def _said_at(message: Message) -> int:
    return to_ms(message.timestamp) if message.timestamp else 0
