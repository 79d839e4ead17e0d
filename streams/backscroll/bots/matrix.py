"""Matrix, through matrix-nio. Encrypted rooms are not read.

A sync only says which rooms have news. The news is always read by paging back to the room's last mark, so
that following, catching up and backfilling are one thing, and there is no gap between them.
"""

import asyncio
import html
import logging
from collections.abc import AsyncGenerator, Awaitable, Collection, Sequence
from dataclasses import replace
from typing import Any

import aiohttp
import nio

from backscroll.bots.matrix_events import Event, addressed_words, is_public, to_message
from backscroll.bots.platform import CatchUpNeeded, Change, Channel, Deleted, Posted, Reply, Request
from backscroll.bots.progress import Progress
from backscroll.model.clock import to_ms
from backscroll.model.errors import InvalidInput, NotFound, Unauthorized, Unavailable
from backscroll.model.ids import digest

log = logging.getLogger(__name__)

_PAGE_EVENTS = 200
_SYNC_MILLISECONDS = 30_000
_SIGN_IN_SECONDS = 10
_NOTHING = {"not_types": ["*"]}
_ACCESS = ["m.room.join_rules", "m.room.history_visibility"]
_READ = {"types": ["m.room.message", "m.room.redaction", "m.room.encrypted", *_ACCESS]}
_NEWS_ONLY = {
    "presence": _NOTHING,
    "account_data": _NOTHING,
    "room": {"timeline": {"limit": 1}, "state": _NOTHING, "ephemeral": _NOTHING, "account_data": _NOTHING},
}


class Matrix:
    def __init__(self, homeserver: str, token: str, inviters: Sequence[str] = ()) -> None:
        self._client = nio.AsyncClient(homeserver.rstrip("/"), config=nio.AsyncClientConfig(max_timeouts=0))
        self._client.access_token = token
        self._inviters = inviters
        self._now: str | None = None
        self._encrypted: set[str] = set()

    async def sign_in(self) -> str:
        try:
            me = await self._call(asyncio.wait_for(self._client.whoami(), _SIGN_IN_SECONDS))
        except NotFound:
            raise Unavailable(f"{self._client.homeserver} does not answer as a Matrix homeserver") from None
        self._client.user_id = me.user_id
        return f"matrix {me.user_id}"

    async def listen(self, progress: Progress) -> AsyncGenerator[Change | CatchUpNeeded, None]:
        while True:
            wait = _SYNC_MILLISECONDS if self._now else 0
            news = await self._call(self._client.sync(wait, _NEWS_ONLY, since=self._now))
            for room_id, invitation in news.rooms.invite.items():
                await self._consider(room_id, invitation.invite_state)
            self._now = news.next_batch
            for room_id in news.rooms.join:
                yield CatchUpNeeded(room_id)

    async def catch_up(self, channel_id: str, progress: Progress) -> AsyncGenerator[list[Change], None]:
        start = now = self._now
        mark = progress.get("rooms", channel_id)
        channel = await self._channel(channel_id)
        # That is the room as it is now, and not as it was at the sync. The next sync will bring it again.
        if start and await self._access_changed_after(channel_id, start):
            return
        names: dict[str, str] = {}
        requests: list[Change] = []
        edits: list[Posted] = []
        while start:
            page = await self._call(
                self._client.room_messages(channel_id, start, mark, limit=_PAGE_EVENTS, message_filter=_READ)
            )
            changes: list[Change] = []
            for raw in (event.source for event in page.chunk):
                try:
                    event = Event.parse(raw)
                    # Going back in time: what was said before the room was opened stays private.
                    if event.opened_the_room:
                        channel = replace(channel, private=True)
                        _note_opening(progress, channel_id, event)
                        continue
                    match await self._change(channel, event, names, progress):
                        case Request() as request:
                            requests.append(request)
                        case Posted() as edit if edit.message.edited_at:
                            edits.append(edit)
                        case Posted() | Deleted() as change:
                            changes.append(change)
                except (InvalidInput, NotFound) as error:
                    log.warning("event %s in %s was left out: %s", raw.get("event_id"), channel_id, error)
            yield changes[::-1]
            start = page.end if page.end != start else None
        # Only now is it known when the room was last opened.
        yield [_as_private_as_its_original(edit, progress) for edit in reversed(edits)]
        yield requests[::-1]
        progress.put("rooms", {channel_id: now or ""})
        if mark is None:
            log.info("caught up with %s", channel_id)

    async def reply(self, request: Request, reply: Reply) -> None:
        asked = request.message
        plain, marked = reply.text, html.escape(reply.text).replace("\n", "<br>")
        if reply.links:
            plain += "\nFrom: " + " · ".join(f"{link.label} {link.url or ''}".strip() for link in reply.links)
            marked += "<br>From: " + " · ".join(
                f'<a href="{html.escape(link.url)}">{html.escape(link.label)}</a>'
                if link.url
                else html.escape(link.label)
                for link in reply.links
            )
        content = {
            "msgtype": "m.notice",
            "body": plain,
            "format": "org.matrix.custom.html",
            "formatted_body": marked,
            # Present and empty, this turns off the rules that look for names in the text.
            "m.mentions": {},
            "m.relates_to": {
                "rel_type": "m.thread",
                "event_id": asked.thread_id or asked.external_id,
                "is_falling_back": True,
                "m.in_reply_to": {"event_id": asked.external_id},
            },
        }
        transaction = digest("reply", asked.external_id)
        await self._call(self._client.room_send(request.channel.id, "m.room.message", content, transaction))

    async def askers_channels(self, request: Request) -> list[Channel] | None:
        asker = str(request.message.author_id)
        if not await self._is_direct(request.channel, asker):
            return None
        return [
            await self._channel(room_id)
            for room_id in (await self._call(self._client.joined_rooms())).rooms
            if (await self._state(room_id, "m.room.member", asker)).get("membership") == "join"
        ]

    async def has_outsiders(self, channel: Channel) -> bool:
        # A guest account cannot join the public rooms that do not let guests in.
        return (await self._state(channel.id, "m.room.guest_access")).get("guest_access") == "can_join"

    async def public_channels(self, channel_ids: Collection[str]) -> list[Channel]:
        channels = [await self._channel(room_id) for room_id in channel_ids]
        return [channel for channel in channels if not channel.private]

    async def close(self) -> None:
        await self._client.close()

    async def _channel(self, room_id: str) -> Channel:
        access = [is_public(kind, await self._state(room_id, kind)) for kind in _ACCESS]
        return Channel(room_id, f"matrix-{room_id}", private=not all(access))

    async def _access_changed_after(self, room_id: str, token: str) -> bool:
        later = self._client.room_messages(
            room_id, token, direction=nio.MessageDirection.front, limit=1, message_filter={"types": _ACCESS}
        )
        return bool((await self._call(later)).chunk)

    async def _is_direct(self, channel: Channel, user_id: str) -> bool:
        """Whether nobody but the user and the bot can read the room, or has been asked in."""
        if not channel.private:
            return False
        state = (await self._call(self._client.room_get_state(channel.id))).events
        settings = {event["type"]: event["content"] for event in state}
        readers = {
            event["state_key"]
            for event in state
            if event["type"] == "m.room.member" and event["content"].get("membership") in ("join", "invite")
        }
        return (
            readers == {user_id, self._client.user_id}
            and settings.get("m.room.join_rules", {}).get("join_rule", "invite") == "invite"
            and settings.get("m.room.history_visibility", {}).get("history_visibility") != "world_readable"
        )

    async def _consider(self, room_id: str, state: list[Any]) -> None:
        me = self._client.user_id
        inviter = next((event.sender for event in state if getattr(event, "state_key", None) == me), "")
        is_local = inviter.partition(":")[2] == me.partition(":")[2]
        if not (inviter in self._inviters if self._inviters else is_local):
            log.info("ignored an invitation to %s from %s; see --inviter", room_id, inviter)
            return
        try:
            await self._call(self._client.join(room_id))
        except NotFound as error:
            log.warning("could not join %s: %s", room_id, error)

    async def _change(
        self, channel: Channel, event: Event, names: dict[str, str], progress: Progress
    ) -> Change | None:
        me, edits = self._client.user_id, f"edits/{channel.id}"
        if event.type == "m.room.encrypted" and channel.id not in self._encrypted:
            self._encrypted.add(channel.id)
            log.warning("%s is encrypted, and is not read", channel.id)
        content, edited_at = event.content, None
        if event.redacted_id:
            if not (target := progress.get(edits, event.redacted_id)):
                return await self._deletion(channel, event.redacted_id)
            # Taking back an edit restores the wording before it.
            edited_at, event = event.origin_server_ts, await self._event(channel.id, target)
            content = event.latest_content
        elif event.replaced_id:
            original = await self._event(channel.id, event.replaced_id)
            # Anyone can send an edit of any message. It is for the reader to ignore a forged one.
            if original.sender != event.sender or original.replaced_id:
                return None
            progress.put(edits, {event.event_id: original.event_id})
            content, edited_at, event = event.new_content, event.origin_server_ts, original
        if event.type != "m.room.message" or event.sender == me:
            return None
        if event.is_redacted:
            return Deleted(channel, event.event_id)

        for user in {event.sender, me} - names.keys():
            names[user] = (await self._state(channel.id, "m.room.member", user)).get("displayname") or user
        message = to_message(channel, event, content, names[event.sender], edited_at)
        if message is None:
            return None
        words = addressed_words(message, content, me, names[me])
        return Posted(channel, message) if words is None else Request(channel, message, words)

    async def _deletion(self, channel: Channel, event_id: str) -> Deleted | None:
        # A server can pass on a redaction that it did not carry out.
        return Deleted(channel, event_id) if (await self._event(channel.id, event_id)).is_redacted else None

    async def _event(self, room_id: str, event_id: str) -> Event:
        return Event.parse((await self._call(self._client.room_get_event(room_id, event_id))).event.source)

    async def _state(self, room_id: str, kind: str, key: str = "") -> dict[str, Any]:
        try:
            return dict((await self._call(self._client.room_get_state_event(room_id, kind, key))).content)
        except NotFound:
            return {}

    async def _call(self, request: Awaitable[Any]) -> Any:
        try:
            response = await request
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Unavailable(f"the homeserver cannot be reached: {str(error) or 'timed out'}") from None
        status = response.transport_response.status
        if status == 401:
            raise Unauthorized("the homeserver refused the access token; see docs/bots.md")
        if status >= 400 or isinstance(response, nio.ErrorResponse):
            kind = NotFound if 400 <= status < 500 else Unavailable
            raise kind(
                f"the homeserver answered {status} {getattr(response, 'status_code', None) or ''}".strip()
            )
        return response


def _opened_at(progress: Progress, room_id: str) -> int:
    return int(progress.get("opened", room_id) or 0)


def _note_opening(progress: Progress, room_id: str, event: Event) -> None:
    latest = max(_opened_at(progress, room_id), to_ms(event.origin_server_ts))
    progress.put("opened", {room_id: str(latest)})


def _as_private_as_its_original(edit: Posted, progress: Progress) -> Posted:
    said = edit.message.timestamp
    if said and to_ms(said) > _opened_at(progress, edit.channel.id):
        return edit
    return replace(edit, channel=replace(edit.channel, private=True))
