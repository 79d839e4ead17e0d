"""Slack, through Socket Mode and the Web API."""

import asyncio
import html
import logging
import re
from collections.abc import AsyncGenerator, AsyncIterator, Iterable
from contextlib import aclosing
from functools import partial
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.http_retry.builtin_async_handlers import AsyncRateLimitErrorRetryHandler
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.web.async_client import AsyncWebClient

from backscroll.bots.platform import CatchUpNeeded, Change, Channel, Deleted, Posted, Reply, Request
from backscroll.bots.progress import Progress
from backscroll.bots.replies import reads_as_request
from backscroll.bots.slack_history import HistoryTracker
from backscroll.model.errors import InvalidInput, NotFound, Unauthorized, Unavailable
from backscroll.model.message import Message
from backscroll.sources.reader import Skip
from backscroll.sources.slack_message import SlackMessage, SlackUser, Workspace, session_of

log = logging.getLogger(__name__)

_PAGE_ITEMS = 200
_CHANNELS_AT_ONCE = 2
_RATE_LIMIT_RETRIES = 20
_CONVERSATIONS = "public_channel,private_channel,mpim,im"
_REFUSALS = (
    "invalid_auth",
    "not_authed",
    "account_inactive",
    "token_revoked",
    "token_expired",
    "missing_scope",
    "not_allowed_token_type",
)
_PASSING = ("ratelimited", "internal_error", "fatal_error", "service_unavailable", "request_timeout")


class Slack:
    def __init__(self, bot_token: str, app_token: str, api_url: str, user_token: str | None = None) -> None:
        self._user_token = user_token
        self._app_token = app_token
        self._web = AsyncWebClient(bot_token, base_url=api_url.rstrip("/") + "/")
        self._web.retry_handlers.append(AsyncRateLimitErrorRetryHandler(_RATE_LIMIT_RETRIES))
        self._workspace = Workspace()
        self._user_id = ""
        self._bot_id = ""
        self._channels: dict[str, dict[str, Any]] = {}
        self._reading = asyncio.Semaphore(_CHANNELS_AT_ONCE)

    async def sign_in(self) -> str:
        me = await self._call("auth.test")
        self._user_id, self._bot_id, self._workspace.url = me["user_id"], me.get("bot_id", ""), me["url"]
        return f"slack {me['team_id']} {self._user_id}"

    async def listen(self, progress: Progress) -> AsyncGenerator[Change | CatchUpNeeded, None]:
        frames: asyncio.Queue[dict[str, Any]] = asyncio.Queue()

        async def receive(_: object, frame: dict[str, Any], raw: str | None) -> None:
            frames.put_nowait(frame)
            # Slack wants this within three seconds. If the bot stops before storing, it catches up later.
            if "envelope_id" in frame:
                await socket.send_socket_mode_response({"envelope_id": frame["envelope_id"]})

        # The SDK would try a bad token for ever.
        url = (await self._call("apps.connections.open", token=self._app_token))["url"]
        socket = SocketModeClient(self._app_token, web_client=self._web)
        socket.wss_uri = url
        socket.message_listeners.append(receive)
        try:
            await socket.connect()  # type: ignore[no-untyped-call]
            while True:
                frame = await frames.get()
                if frame.get("type") == "hello":
                    # Every connection opens with this, and Slack does not replay what fell between two.
                    async for page in self._pages("users.conversations", "channels", types=_CONVERSATIONS):
                        for listed in page:
                            yield CatchUpNeeded(listed["id"])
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
                async for page in self._pages(method, "messages", channel=channel_id, **where):
                    yield _parsed(page)
            except NotFound as error:
                # A thread can be deleted between the reading of its opening and of its replies.
                if not str(error).endswith("thread_not_found"):
                    raise

        # Requests are answered last, from the whole history, and so may be pending though seen before.
        requests: list[Request] = []
        differences = HistoryTracker(progress, channel_id).differences(
            pages, partial(self._is_request, channel_id)
        )
        async with self._reading, aclosing(differences):
            channel = await self._channel(channel_id, refresh=True)
            async for messages, gone in differences:
                changes = await self._changes(channel, messages)
                requests += [change for change in changes if isinstance(change, Request)]
                yield [change for change in changes if not isinstance(change, Request)]
                yield [Deleted(channel, ts) for ts in gone]
        yield [*sorted(requests, key=lambda request: float(request.message.external_id or 0))]
        log.info("caught up with %s", channel_id)

    async def reply(self, request: Request, reply: Reply) -> None:
        links = [
            f"<{_escaped(link.url)}|{_escaped(link.label)}>" if link.url else _escaped(link.label)
            for link in reply.links
        ]
        await self._call(
            "chat.postMessage",
            channel=request.channel.id,
            thread_ts=request.message.thread_id or request.message.external_id,
            text=_escaped(reply.text) + ("\nFrom: " + " · ".join(links) if links else ""),
            parse="none",
            unfurl_links="false",
            unfurl_media="false",
        )

    async def close(self) -> None:
        """The Web API client holds no connection between calls."""

    async def _on_event(
        self, payload: dict[str, Any], progress: Progress
    ) -> Iterable[Change | CatchUpNeeded]:
        event = payload["event"]
        if event["type"] == "member_joined_channel" and event.get("user") == self._user_id:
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
        for message in messages:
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
        info = self._channels.get(channel_id)
        if refresh or not info:
            info = self._channels[channel_id] = (await self._call("conversations.info", channel=channel_id))[
                "channel"
            ]
        # People from outside the workspace read a Slack Connect channel.
        private = any(info.get(flag) for flag in ("is_private", "is_im", "is_mpim", "is_ext_shared"))
        self._workspace.channels[channel_id] = channel_id if private else info.get("name", channel_id)
        return Channel(channel_id, session_of(channel_id), private)

    async def _learn_names(self, user_ids: Iterable[str]) -> None:
        for user_id in set(user_ids) - self._workspace.users.keys():
            try:
                user = (await self._call("users.info", user=user_id))["user"]
            except NotFound:
                user = {"id": user_id}
            self._workspace.users[user_id] = SlackUser.parse(user)

    async def _pages(self, method: str, key: str, **arguments: str) -> AsyncIterator[list[dict[str, Any]]]:
        cursor = None
        while True:
            page = await self._call(method, None, limit=_PAGE_ITEMS, cursor=cursor, **arguments)
            yield page[key]
            if not (cursor := page.get("response_metadata", {}).get("next_cursor")):
                return

    async def _call(self, method: str, token: str | None = None, **arguments: object) -> Any:
        try:
            given = {name: value for name, value in arguments.items() if value is not None}
            return (
                await self._web.api_call(method, data=given, params={"token": token} if token else None)
            ).data
        except SlackApiError as error:
            body = getattr(error.response, "data", None)
            code = body.get("error") if isinstance(body, dict) else None
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Unavailable(f"Slack cannot be reached: {str(error) or 'timed out'}") from None
        if code in _REFUSALS:
            # By Slack's reference, a bot's token may be refused the threads of a channel.
            if method == "conversations.replies" and self._user_token and not token:
                return await self._call(method, self._user_token, **arguments)
            whose = "bot" if not token else "app" if token == self._app_token else "user"
            raise Unauthorized(f"Slack refused the {whose} token for {method}: {code}; see docs/bots.md")
        kind = Unavailable if code is None or code in _PASSING else NotFound
        raise kind(f"Slack's {method} failed: {code or 'no answer'}")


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
