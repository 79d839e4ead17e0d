"""Slack, through Socket Mode and the Web API."""

import asyncio
import html
import logging
import re
import time
from collections.abc import AsyncGenerator, AsyncIterator, Collection, Iterable
from contextlib import aclosing, suppress
from functools import partial
from typing import Any

import aiohttp
import orjson
from slack_sdk.socket_mode.aiohttp import SocketModeClient

from backscroll.bots.platform import CatchUpNeeded, Change, Channel, Deleted, Posted, Reply, Request
from backscroll.bots.progress import Progress
from backscroll.bots.replies import reads_as_request
from backscroll.bots.slack_api import SlackApi
from backscroll.bots.slack_history import HistoryTracker
from backscroll.bots.slack_members import Members
from backscroll.model.errors import InvalidInput, NotFound
from backscroll.model.message import Message
from backscroll.sources.reader import Skip
from backscroll.sources.slack_message import SlackMessage, SlackUser, Workspace, session_of

log = logging.getLogger(__name__)

_CHANNELS_AT_ONCE = 2
_GROUPS = "public_channel,private_channel,mpim"
_CLOSED = ("is_private", "is_im", "is_mpim")
# Slack replaces a socket every few hours. If the next is slow in coming, it was an outage.
_REFRESH_SECONDS = 60
_COMPARE_EVERY_SECONDS = 24 * 3600


class Slack:
    def __init__(self, bot_token: str, app_token: str, api_url: str, user_token: str | None = None) -> None:
        self._api = SlackApi(bot_token, app_token, api_url, user_token)
        self._members = Members(self._api)
        self._workspace = Workspace()
        self._user_id = ""
        self._bot_id = ""
        self._channels: dict[str, dict[str, Any]] = {}
        self._reading = asyncio.Semaphore(_CHANNELS_AT_ONCE)
        self._newest: dict[str, float] = {}
        """The time of the latest message seen in each channel."""
        self._unread_since: dict[str, float] = {}
        """How far back each channel's next catching-up has to go. With 0, or no entry, all the way."""

    async def sign_in(self) -> str:
        me = await self._api.call("auth.test")
        self._user_id, self._bot_id, self._workspace.url = me["user_id"], me.get("bot_id", ""), me["url"]
        return f"slack {me['team_id']} {self._user_id}"

    async def listen(self, progress: Progress) -> AsyncGenerator[Change | CatchUpNeeded, None]:
        frames: asyncio.Queue[dict[str, Any]] = asyncio.Queue()

        async def receive(_: object, frame: dict[str, Any], raw: str | None) -> None:
            frames.put_nowait(frame)
            # Slack wants this within three seconds. If the bot stops before storing, it catches up later.
            if "envelope_id" in frame:
                await socket.send_socket_mode_response({"envelope_id": frame["envelope_id"]})

        async def receive_raw(raw: aiohttp.WSMessage) -> None:
            # The SDK acts on this frame, and does not pass it on.
            if '"disconnect"' in raw.data and (frame := orjson.loads(raw.data)).get("type") == "disconnect":
                frames.put_nowait(frame)

        # The SDK would try a bad token for ever.
        url = (await self._api.call("apps.connections.open", token=self._api.app_token))["url"]
        socket = SocketModeClient(self._api.app_token, web_client=self._api.web)
        socket.wss_uri = url
        socket.message_listeners.append(receive)
        socket.on_message_listeners.append(receive_raw)
        seen: dict[str, float] = {}
        refresh_ends = compared = 0.0
        try:
            await socket.connect()  # type: ignore[no-untyped-call]
            while True:
                frame, now = await frames.get(), time.time()
                if frame.get("type") == "disconnect" and now > refresh_ends:
                    seen, refresh_ends = dict(self._newest), now + _REFRESH_SECONDS
                elif frame.get("type") == "hello":
                    # Every connection opens with this, and Slack does not replay what fell between two.
                    routine, refresh_ends = now < refresh_ends, 0.0
                    if not routine or now > compared + _COMPARE_EVERY_SECONDS:
                        seen, compared = {}, now
                    for listed in await self._api.all(
                        "users.conversations", "channels", types=f"{_GROUPS},im"
                    ):
                        self._mark_unread(listed["id"], seen.get(listed["id"], 0))
                        yield CatchUpNeeded(listed["id"], routine)
                elif frame.get("type") == "events_api":
                    for change in await self._on_event(frame["payload"], progress):
                        yield change
        finally:
            await socket.close()  # type: ignore[no-untyped-call]

    async def catch_up(self, channel_id: str, progress: Progress) -> AsyncGenerator[list[Change], None]:
        async def pages(thread: str | None) -> AsyncIterator[list[SlackMessage]]:
            method, where = (
                ("conversations.replies", {"ts": thread}) if thread else ("conversations.history", {})
            )
            try:
                async for page in self._api.pages(method, "messages", channel=channel_id, **where):
                    yield self._noted(channel_id, _parsed(page))
            except NotFound as error:
                # A thread can be deleted between the reading of its opening and of its replies.
                if not str(error).endswith("thread_not_found"):
                    raise

        # Requests are answered last, from the whole history, and so may be pending though seen before.
        requests: list[Request] = []
        since = self._unread_since.pop(channel_id, 0)
        differences = HistoryTracker(progress, channel_id).differences(
            pages, partial(self._is_request, channel_id), since
        )
        try:
            async with self._reading, aclosing(differences):
                channel = await self._channel(channel_id, refresh=True)
                async for messages, gone in differences:
                    changes = await self._changes(channel, messages)
                    requests += [change for change in changes if isinstance(change, Request)]
                    yield [change for change in changes if not isinstance(change, Request)]
                    yield [Deleted(channel, ts) for ts in gone]
        except BaseException:
            self._mark_unread(channel_id, since)
            raise
        yield [*sorted(requests, key=lambda request: float(request.message.external_id or 0))]
        log.info("caught up with %s", channel_id)

    async def reply(self, request: Request, reply: Reply) -> None:
        links = [
            f"<{_escaped(link.url)}|{_escaped(link.label)}>" if link.url else _escaped(link.label)
            for link in reply.links
        ]
        await self._api.call(
            "chat.postMessage",
            channel=request.channel.id,
            thread_ts=request.message.thread_id or request.message.external_id,
            text=_escaped(reply.text) + ("\nFrom: " + " · ".join(links) if links else ""),
            parse="none",
            unfurl_links="false",
            unfurl_media="false",
        )

    async def askers_channels(self, request: Request) -> list[Channel] | None:
        if not self._channels[request.channel.id].get("is_im"):
            return None
        asker = str(request.message.author_id)
        try:
            joined = await self._api.all("users.conversations", "channels", user=asker, types=_GROUPS)
        except NotFound as error:
            log.warning("%s", error)
            return []
        return [_as_channel(info) for info in joined if not info.get("is_im")]

    async def has_outsiders(self, channel: Channel) -> bool:
        return await self._members.has_outsiders(await self._describe(channel.id))

    async def public_channels(self, channel_ids: Collection[str]) -> list[Channel]:
        joined = await self._api.all("users.conversations", "channels", types=_GROUPS)
        for channel_id in set(channel_ids) - {info["id"] for info in joined}:
            with suppress(NotFound):
                joined.append(await self._describe(channel_id))
        return [_as_channel(info) for info in joined if not any(map(info.get, _CLOSED))]

    async def close(self) -> None:
        """The Web API client holds no connection between calls."""

    def _mark_unread(self, channel_id: str, since: float) -> None:
        self._unread_since[channel_id] = min(since, self._unread_since.get(channel_id, since))

    def _noted(self, channel_id: str, messages: list[SlackMessage]) -> list[SlackMessage]:
        self._newest[channel_id] = max([self._newest.get(channel_id, 0), *(float(m.ts) for m in messages)])
        return messages

    async def _on_event(
        self, payload: dict[str, Any], progress: Progress
    ) -> Iterable[Change | CatchUpNeeded]:
        event = payload["event"]
        if event["type"] == "member_joined_channel" and event.get("user") == self._user_id:
            self._mark_unread(event["channel"], 0)
            return [CatchUpNeeded(event["channel"])]
        if event["type"] != "message":
            return []
        try:
            channel = await self._channel(event["channel"])
        except NotFound as error:
            log.warning("%s", error)
            return []
        # The event knows of a change that the cached answer may not.
        if event.get("channel_type", "channel") != "channel" or payload.get("is_ext_shared_channel"):
            channel = Channel(channel.id, channel.session, private=True)
        if event.get("subtype") == "message_deleted":
            return [Deleted(channel, event.get("deleted_ts") or event["previous_message"]["ts"])]
        messages = _parsed([event["message"] if event.get("subtype") == "message_changed" else event])
        for message in self._noted(channel.id, messages):
            HistoryTracker(progress, channel.id).note_seen(message)
        changes = await self._changes(channel, messages)
        # A link's preview or a reply changes a message too, and is no reason to answer it.
        if "message" in event and event["message"].get("text") == event.get("previous_message", {}).get(
            "text"
        ):
            return [change for change in changes if not isinstance(change, Request)]
        return changes

    async def _changes(self, channel: Channel, messages: list[SlackMessage]) -> list[Change]:
        changes: list[Change] = []
        for message in messages:
            if message.user == self._user_id or message.bot_id == self._bot_id:
                continue
            await self._learn_names(filter(None, [message.user, *message.mentioned]))
            if message.bot_id and not (message.user or message.app_name):
                await self._learn_app(message.bot_id)
            try:
                ours = self._workspace.convert(channel.id, message)
            except InvalidInput as error:
                log.warning("message %s in %s was left out: %s", message.ts, channel.id, error)
                continue
            if not isinstance(ours, Message):
                if ours is Skip.DELETED or (ours is Skip.NO_TEXT and message.edited):
                    changes.append(Deleted(channel, message.ts))
                continue
            # Answering another bot could start a conversation with no end.
            if ours.role == "user" and self._is_request(channel.id, message):
                words = re.sub(rf"<@{self._user_id}(\|[^<>]*)?>[:,]?", "", message.text or "")
                changes.append(Request(channel, ours, self._workspace.readable(words).strip()))
            else:
                changes.append(Posted(channel, ours))
        return changes

    def _is_request(self, channel_id: str, message: SlackMessage) -> bool:
        is_direct = bool(self._channels.get(channel_id, {}).get("is_im"))
        return self._user_id in message.mentioned or (is_direct and reads_as_request(message.text or ""))

    async def _channel(self, channel_id: str, refresh: bool = False) -> Channel:
        info = (None if refresh else self._channels.get(channel_id)) or await self._describe(channel_id)
        channel = _as_channel(info)
        self._workspace.channels[channel_id] = channel_id if channel.private else info.get("name", channel_id)
        return channel

    async def _describe(self, channel_id: str) -> dict[str, Any]:
        self._channels[channel_id] = (await self._api.call("conversations.info", channel=channel_id))[
            "channel"
        ]
        return self._channels[channel_id]

    async def _learn_app(self, bot_id: str) -> None:
        if bot_id not in self._workspace.apps:
            with suppress(NotFound):
                self._workspace.apps[bot_id] = (await self._api.call("bots.info", bot=bot_id))["bot"]["name"]

    async def _learn_names(self, user_ids: Iterable[str]) -> None:
        for user_id in set(user_ids) - self._workspace.users.keys():
            try:
                user = (await self._api.call("users.info", user=user_id))["user"]
            except NotFound:
                user = {"id": user_id}
            self._workspace.users[user_id] = SlackUser.parse(user)


def _as_channel(info: dict[str, Any]) -> Channel:
    # People from outside the workspace read a Slack Connect channel.
    return Channel(info["id"], session_of(info["id"]), any(map(info.get, (*_CLOSED, "is_ext_shared"))))


def _parsed(page: list[dict[str, Any]]) -> list[SlackMessage]:
    messages = []
    for raw in page:
        try:
            messages.append(SlackMessage.parse(raw))
        except InvalidInput as error:
            log.warning("message %s was left out: %s", raw.get("ts"), error)
    return messages


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)
