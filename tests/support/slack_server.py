"""Slack on loopback: the Web API methods and the Socket Mode frames that a bot uses, after the API reference.

async with SlackServer() as slack:
    channel = await slack.open_channel()
    await slack.post(channel, "Hello")
"""

import time
import uuid
from collections import Counter

from aiohttp import WSMsgType, web

BOT_TOKEN = "xoxb-test"
APP_TOKEN = "xapp-test"
USER_TOKEN = "xoxp-test"
BOT = "UBOT"
GUEST = "UGUS"
USERS = {"UANA": "Ana", "UBO": "Bo", GUEST: "Gus", BOT: "Backscroll"}
# Slack may return fewer than were asked for, and so few make every list take several pages.
PAGE_ITEMS = 3


class Refusal(Exception):
    pass


class SlackServer:
    def __init__(self):
        self.channels = {}
        self.members = {}
        self.messages = {}
        self.posted = []
        self.calls = Counter()
        self.unacknowledged = set()
        self.rate_limited = set()
        """Methods whose next call gets a 429."""
        self.failing = set()
        """Methods whose next call gets a 503."""
        self.threads_need_a_user = False
        self.delivering = True
        self.hidden_before = 0
        self.sockets = []
        self._last_microsecond = 0

    async def __aenter__(self):
        app = web.Application()
        app.add_routes([web.route("*", "/api/{method}", self._api), web.get("/link", self._link)])
        self._runner = web.AppRunner(app, shutdown_timeout=1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self._address = f"127.0.0.1:{self._runner.addresses[0][1]}"
        self.url = f"http://{self._address}/api/"
        return self

    async def __aexit__(self, *error):
        await self.drop_connections()
        await self._runner.cleanup()

    async def open_channel(self, private=False, **flags):
        channel = f"{'D' if flags.get('is_im') else 'C'}{len(self.channels) + 1:04}"
        self.channels[channel] = {"id": channel, "name": channel.lower(), "is_private": private, **flags}
        self.members[channel] = ["UANA", "UBO", BOT]
        self.messages[channel] = {}
        await self.post(channel, "<@UANA> has joined the channel", subtype="channel_join", age=10**8)
        await self._send({"type": "member_joined_channel", "user": BOT, "channel": channel})
        return channel

    async def post(self, channel, text, thread=None, user="UANA", age=0, **fields):
        ts = self._timestamp(age)
        message = {"type": "message", "user": user, "text": text, "ts": ts, **fields}
        if thread:
            message["thread_ts"] = thread
        self.messages[channel][ts] = message
        await self._message_event(channel, message)
        return ts

    async def ask(self, channel, text, thread=None):
        return await self.post(channel, f"<@{BOT}> {text}", thread, user="UBO")

    async def edit(self, channel, ts, text):
        before = self.messages[channel][ts]
        await self._change(channel, {**before, "text": text, "edited": {"ts": self._timestamp()}})

    async def delete(self, channel, ts):
        if self._replies(channel, ts):
            stub = {"subtype": "tombstone", "user": "USLACKBOT", "text": "This message was deleted."}
            await self._change(channel, {"type": "message", "ts": ts, "hidden": True, **stub})
            return
        event = {"subtype": "message_deleted", "deleted_ts": ts, "ts": self._timestamp(), "hidden": True}
        await self._message_event(channel, {**event, "previous_message": self.messages[channel].pop(ts)})

    async def answers(self, channel, thread):
        return [
            each["text"] for each in self.posted if (each["channel"], each["thread_ts"]) == (channel, thread)
        ]

    def link(self, channel, ts):
        return f"https://club.slack.com/archives/{channel}/p{ts.replace('.', '')}"

    def session(self, channel):
        return f"slack-{channel}"

    @property
    def env(self):
        return {
            "BACKSCROLL_SLACK_API_URL": self.url,
            "BACKSCROLL_SLACK_BOT_TOKEN": BOT_TOKEN,
            "BACKSCROLL_SLACK_APP_TOKEN": APP_TOKEN,
        }

    async def drop_connections(self):
        for socket in list(self.sockets):
            await socket.close()

    async def request_refresh(self):
        await self.sockets[-1].send_json({"type": "disconnect", "reason": "refresh_requested"})

    def _timestamp(self, age=0):
        self._last_microsecond = max(self._last_microsecond + 1, time.time_ns() // 1000)
        seconds, microseconds = divmod(self._last_microsecond, 10**6)
        return f"{seconds - age}.{microseconds:06}"

    async def _change(self, channel, after):
        before, self.messages[channel][after["ts"]] = self.messages[channel][after["ts"]], after
        event = {"subtype": "message_changed", "message": after, "previous_message": before, "hidden": True}
        await self._message_event(channel, {**event, "ts": self._timestamp()})

    async def _message_event(self, channel, fields):
        info = self.channels[channel]
        kind = "im" if info.get("is_im") else "group" if info["is_private"] else "channel"
        await self._send({**fields, "type": "message", "channel": channel, "channel_type": kind})

    async def _send(self, event):
        if self.delivering and self.sockets:
            envelope = uuid.uuid4().hex
            self.unacknowledged.add(envelope)
            payload = {"type": "event_callback", "team_id": "T1", "event": event}
            await self.sockets[-1].send_json(
                {"type": "events_api", "envelope_id": envelope, "payload": payload}
            )

    async def _link(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        self.sockets.append(socket)
        try:
            await socket.send_json({"type": "hello", "num_connections": len(self.sockets)})
            async for frame in socket:
                if frame.type == WSMsgType.TEXT:
                    self.unacknowledged.discard(frame.json()["envelope_id"])
        finally:
            self.sockets.remove(socket)
        return socket

    async def _api(self, request):
        method = request.match_info["method"]
        arguments = {**request.query, **await request.post()}
        self.calls[method] += 1
        if method in self.failing:
            self.failing.remove(method)
            return web.Response(status=503, text="Service Unavailable")
        if method in self.rate_limited:
            self.rate_limited.remove(method)
            return web.json_response(
                {"ok": False, "error": "ratelimited"}, status=429, headers={"Retry-After": "1"}
            )
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        try:
            if method == "conversations.replies" and self.threads_need_a_user:
                if token != USER_TOKEN:
                    raise Refusal("not_allowed_token_type")
            elif token != (APP_TOKEN if method == "apps.connections.open" else BOT_TOKEN):
                raise Refusal("invalid_auth")
            return web.json_response({"ok": True, **await self._answer(method, arguments)})
        except Refusal as refusal:
            return web.json_response({"ok": False, "error": str(refusal)})

    async def _answer(self, method, arguments):
        channel = arguments.get("channel")
        if channel is not None and channel not in self.channels:
            raise Refusal("channel_not_found")
        match method:
            case "auth.test":
                return {"url": "https://club.slack.com/", "team_id": "T1", "user_id": BOT, "bot_id": "B1"}
            case "apps.connections.open":
                return {"url": f"ws://{self._address}/link"}
            case "users.info" if (user := arguments["user"]) in USERS:
                return {"user": _user(user)}
            case "users.info":
                raise Refusal("user_not_found")
            case "users.conversations":
                joined = {BOT, arguments.get("user", BOT)}
                kinds = arguments.get("types", "public_channel").split(",")
                listed = [
                    info
                    for id, info in self.channels.items()
                    if joined <= set(self.members[id]) and _kind(info) in kinds
                ]
                return _page("channels", listed, "id", arguments)
            case "conversations.members":
                page = _page("members", [{"id": id} for id in self.members[channel]], "id", arguments)
                return {**page, "members": [member["id"] for member in page["members"]]}
            case "users.list":
                return _page("members", list(map(_user, USERS)), "id", arguments)
            case "bots.info":
                return {"bot": {"id": arguments["bot"], "name": "Pager"}}
            case "conversations.info":
                return {"channel": self.channels[channel]}
            case "conversations.history":
                shown = [
                    self._with_thread(channel, message)
                    for ts, message in sorted(self.messages[channel].items(), reverse=True)
                    if float(ts) >= self.hidden_before
                    and ("thread_ts" not in message or message.get("subtype") == "thread_broadcast")
                ]
                return _page("messages", shown, "ts", arguments)
            case "conversations.replies" if (ts := arguments["ts"]) in self.messages[channel]:
                page = _page("messages", self._replies(channel, ts), "ts", arguments)
                page["messages"].insert(0, self._with_thread(channel, self.messages[channel][ts]))
                return page
            case "conversations.replies":
                raise Refusal("thread_not_found")
            case "chat.postMessage":
                ts = await self.post(channel, arguments["text"], arguments.get("thread_ts"), BOT, bot_id="B1")
                self.posted.append(arguments)
                return {"channel": channel, "ts": ts}
        raise Refusal("unknown_method")

    def _replies(self, channel, ts):
        return [each for _, each in sorted(self.messages[channel].items()) if each.get("thread_ts") == ts]

    def _with_thread(self, channel, message):
        if not (replies := self._replies(channel, message["ts"])):
            return message
        return {
            **message,
            "thread_ts": message["ts"],
            "reply_count": len(replies),
            "latest_reply": replies[-1]["ts"],
        }


def _user(id):
    return {"id": id, "is_bot": id == BOT, "is_restricted": id == GUEST, "profile": {"real_name": USERS[id]}}


def _kind(info):
    return "im" if info.get("is_im") else "private_channel" if info["is_private"] else "public_channel"


def _page(name, items, key, arguments):
    start = next((i for i, item in enumerate(items) if item[key] == arguments.get("cursor")), 0)
    rest = items[start + PAGE_ITEMS :]
    return {
        name: items[start : start + PAGE_ITEMS],
        "has_more": bool(rest),
        "response_metadata": {"next_cursor": rest[0][key] if rest else ""},
    }
