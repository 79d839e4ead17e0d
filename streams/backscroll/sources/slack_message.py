"""A Slack message as one of ours. Exports and the live bot both come through here, so their ids agree."""

import re
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from backscroll.model.errors import InvalidInput
from backscroll.model.message import Message
from backscroll.model.wire import Moment, Name, OptionalName, Wire, parse_moment
from backscroll.sources.corrections import corrected
from backscroll.sources.reader import Many, Skip, Unknown, message_or_skip, quotation
from backscroll.sources.slack_blocks import Attachment, block_text

_SPOKEN = (
    None,
    "bot_message",
    "me_message",
    "file_share",
    "file_comment",
    "thread_broadcast",
    "reply_broadcast",
    "slackbot_response",
)
_NOTICE = re.compile(
    r"(channel|group|bot|app_conversation|reminder|huddle|sh_room|tabbed)_\w+|(un)?pinned_item"
)
# It is in no list of users, and `users.info` does not call it a bot.
_SLACKBOT = "USLACKBOT"
_UNNAMED_APP = "Slack app"
_MARKUP = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
_USER_MENTION = re.compile(r"<@([A-Z0-9]+)[|>]")


class _Profile(Wire):
    real_name: str | None = None
    display_name: str | None = None
    name: str | None = None
    bot_id: str | None = None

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


class _Comment(Wire):
    user: OptionalName = None
    comment: str | None = None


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
    attachments: Many[Attachment] | None = None
    blocks: Many[dict[str, Any]] | None = None

    @property
    def mentioned(self) -> list[str]:
        return _USER_MENTION.findall(self.text or "")

    @property
    def app_name(self) -> str | None:
        return (self.bot_profile.visible_name if self.bot_profile else None) or self.username


def session_of(channel: str) -> str:
    return f"slack-{channel}"


@dataclass
class Workspace:
    """The names behind a workspace's ids."""

    users: dict[str, SlackUser] = field(default_factory=dict)
    channels: dict[str, str] = field(default_factory=dict)
    """Never the name of a private one: a public message can link to it, and Slack shows no name there."""
    apps: dict[str, str] = field(default_factory=dict)
    """By bot id, for the messages that give nothing else."""
    url: str = "https://slack.com/"
    zone: tzinfo | None = None
    """For every message. Without it, a message is in its author's zone."""

    def convert(self, channel: str, message: SlackMessage) -> Message | Skip | Unknown:
        if message.subtype not in _SPOKEN:
            if message.subtype in ("tombstone", "message_deleted"):
                return Skip.DELETED
            return Skip.NOTICE if _NOTICE.fullmatch(str(message.subtype)) else Unknown(str(message.subtype))
        author_id = message.user or (message.comment.user if message.comment else None) or message.bot_id
        user = self.users.get(author_id or "")
        is_bot = message.subtype == "bot_message" or bool(user.is_bot if user else message.bot_id)
        is_bot |= author_id == _SLACKBOT
        thread = message.thread_ts if message.thread_ts != message.ts else None
        link = f"{self.url}archives/{channel}/p{message.ts.replace('.', '')}"
        try:
            moment = parse_moment(message.ts)
        except ValueError as error:
            raise InvalidInput(f'"ts" {error}') from None
        name = self.channels.get(channel, channel)
        item = message_or_skip(
            self.readable(_app_text(message) if is_bot else _person_text(message)),
            role="assistant" if is_bot else "user",
            session_id=session_of(channel),
            external_id=message.ts,
            thread_id=thread,
            reply_to=thread,
            metadata={"channel": f"#{name}"} if name != channel else None,
            author=self._author(author_id, message),
            author_id=author_id,
            timestamp=moment.astimezone(self.zone or (user.zone if user else None) or UTC),
            edited_at=message.edited.ts if message.edited else None,
            url=f"{link}?thread_ts={thread}&cid={channel}" if thread else link,
        )
        return corrected(item) if is_bot or message.attachments else item

    def _author(self, author_id: str | None, message: SlackMessage) -> str | None:
        profile = self.users.get(author_id or "") or message.user_profile
        if name := (profile.visible_name if profile else None) or message.app_name:
            return name
        if author_id == _SLACKBOT:
            return "Slackbot"
        return self.apps.get(message.bot_id, _UNNAMED_APP) if message.bot_id else author_id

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
    """Apps write in blocks and attachments. Beside blocks, the text is only for notifications."""
    laid_out = any(block.get("type") != "rich_text" for block in message.blocks or [])
    blocks = block_text(message.blocks)
    text = (blocks or message.text) if laid_out else (message.text or blocks)
    return "\n".join(filter(None, [text, *(card.words for card in message.attachments or [])]))


def _person_text(message: SlackMessage) -> str:
    """Of a person's attachments, only shared messages and tables: the rest are previews of links."""
    comment = message.comment.comment if message.comment else None
    parts = [message.text or block_text(message.blocks) or comment]
    for card in message.attachments or []:
        if card.is_share:
            heading = f"Forwarded from {card.author_name}" if card.author_name else "Forwarded"
            parts.append(quotation(heading, card.words))
        parts += [
            block_text(b) for b in card.blocks or [] if isinstance(b, dict) and b.get("type") == "table"
        ]
    return "\n".join(filter(None, parts))
