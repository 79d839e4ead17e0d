"""A Slack message as one of ours. Exports and the live bot both come through here, so their ids agree."""

import re
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from backscroll.model.errors import InvalidInput
from backscroll.model.message import Message
from backscroll.model.wire import Moment, Name, OptionalName, Wire, parse_moment
from backscroll.sources.reader import Skip, message_or_skip

_SPOKEN = (
    None,
    "bot_message",
    "me_message",
    "file_share",
    "file_comment",
    "thread_broadcast",
    "reply_broadcast",
)
_MARKUP = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
_USER_MENTION = re.compile(r"<@([A-Z0-9]+)[|>]")


class _Profile(Wire):
    real_name: str | None = None
    display_name: str | None = None
    name: str | None = None

    @property
    def visible_name(self) -> str | None:
        return self.real_name or self.display_name or self.name


class SlackUser(_Profile):
    id: Name
    profile: _Profile | None = None
    tz: str | None = None
    is_bot: bool = False

    @property
    def visible_name(self) -> str | None:
        return (self.profile.visible_name if self.profile else None) or super().visible_name

    @property
    def zone(self) -> tzinfo | None:
        try:
            return ZoneInfo(self.tz) if self.tz else None
        except (ZoneInfoNotFoundError, ValueError):
            return None


class _Edit(Wire):
    ts: Moment


class _Attachment(Wire):
    pretext: str | None = None
    title: str | None = None
    text: str | None = None
    fallback: str | None = None


class _Comment(Wire):
    user: OptionalName = None


class SlackMessage(Wire):
    ts: Name
    subtype: str | None = None
    text: str | None = None
    user: OptionalName = None
    username: str | None = None
    user_profile: _Profile | None = None
    bot_id: OptionalName = None
    bot_profile: _Profile | None = None
    thread_ts: OptionalName = None
    reply_count: int = 0
    latest_reply: str | None = None
    edited: _Edit | None = None
    comment: _Comment | None = None
    attachments: list[_Attachment] | None = None
    blocks: list[dict[str, Any]] | None = None

    @property
    def mentioned(self) -> list[str]:
        return _USER_MENTION.findall(self.text or "")


def session_of(channel: str) -> str:
    return f"slack-{channel}"


@dataclass
class Workspace:
    """The names behind a workspace's ids."""

    users: dict[str, SlackUser] = field(default_factory=dict)
    channels: dict[str, str] = field(default_factory=dict)
    """Never the name of a private one: a public message can link to it, and Slack shows no name there."""
    url: str = "https://slack.com/"
    zone: tzinfo | None = None
    """For every message. Without it, a message is in its author's zone."""

    def convert(self, channel: str, message: SlackMessage) -> Message | Skip:
        if message.subtype not in _SPOKEN:
            return Skip.DELETED if message.subtype in ("tombstone", "message_deleted") else Skip.NOTICE
        author_id = message.user or (message.comment.user if message.comment else None) or message.bot_id
        user = self.users.get(author_id or "")
        is_bot = message.subtype == "bot_message" or bool(user.is_bot if user else message.bot_id)
        profile = user or message.user_profile or message.bot_profile
        thread = message.thread_ts if message.thread_ts != message.ts else None
        link = f"{self.url}archives/{channel}/p{message.ts.replace('.', '')}"
        try:
            moment = parse_moment(message.ts)
        except ValueError as error:
            raise InvalidInput(f'"ts" {error}') from None
        return message_or_skip(
            self.readable(_app_text(message) if is_bot else message.text or ""),
            role="assistant" if is_bot else "user",
            session_id=session_of(channel),
            external_id=message.ts,
            thread_id=thread,
            author=(profile.visible_name if profile else None) or message.username or author_id,
            author_id=author_id,
            timestamp=moment.astimezone(self.zone or (user.zone if user else None) or UTC),
            edited_at=message.edited.ts if message.edited else None,
            url=f"{link}?thread_ts={thread}&cid={channel}" if thread else link,
        )

    def readable(self, text: str) -> str:
        # Slack escapes these three and no others, so `html.unescape` would do too much.
        return _MARKUP.sub(self._spell, text).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")

    def _spell(self, match: re.Match[str]) -> str:
        target, label = match[1], match[2]
        name = target[1:]
        match target[0]:
            case "@":
                user = self.users.get(name)
                return f"@{(user.visible_name if user else None) or label or name}"
            case "#":
                return f"#{label or self.channels.get(name, name)}"
            case "!":
                return label if label and "^" in name else f"@{name.partition('^')[0]}"
        address = re.sub(r"^(mailto|tel):", "", target)
        if not label:
            return address
        # Slack links what looks like an address, and keeps the typed words as the label.
        return label if label in (address, address.partition("://")[2]) else f"{label} ({address})"


def _app_text(message: SlackMessage) -> str:
    """Apps write in blocks and attachments. A person's attachments are previews, in someone else's words."""
    texts = [block.get("text") for block in message.blocks or []]
    sections = [str(text.get("text", "")) for text in texts if isinstance(text, dict)]
    parts = sections or [message.text or ""]
    for card in message.attachments or []:
        parts += list(filter(None, (card.pretext, card.title, card.text))) or [card.fallback or ""]
    return "\n".join(filter(None, parts))
