"""DiscordChatExporter's JSON: one channel or thread to a file."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from pydantic import Field

from backscroll.model.wire import Moment, Name, OptionalMoment, OptionalName, Wire
from backscroll.sources.corrections import corrected
from backscroll.sources.files import File
from backscroll.sources.json_stream import JsonStream
from backscroll.sources.reader import (
    Item,
    Many,
    Options,
    Problem,
    Skip,
    Threads,
    Unknown,
    convert_or_problem,
    message_or_skip,
    quotation,
)

# The exporter writes a type that it has no name for as a number: 20 and 23 are an app's answers.
_SPOKEN = ("Default", "Reply", "20", "23", "ChatInputCommand", "ContextMenuCommand")
# Boosts, follows, a thread's starter, stage events and a poll's result.
_NUMBERED_NOTICES = {*map(str, [*range(8, 19), 21, 22, *range(24, 33), 46])}
_DIRECT_MESSAGES = "0"
# Left in the text by exports made with `--markdown false`.
_MARKUP = re.compile(r"<@!?(?P<user>\d+)>|<a?(?P<emoji>:\w+:)\d+>|<t:(?P<time>\d{1,10})(?::\w)?>")


class _Place(Wire):
    id: Name
    type: str = ""
    name: str | None = None
    category: str | None = None
    category_id: OptionalName = None


class _Header(Wire):
    guild: _Place
    channel: _Place


class _User(Wire):
    id: Name
    name: str
    nickname: str | None = None
    is_bot: bool = False


class _Reference(Wire):
    message_id: OptionalName = None
    channel_id: OptionalName = None


class _Field(Wire):
    name: str = ""
    value: str = ""


class _Embed(Wire):
    title: str | None = None
    description: str | None = None
    fields: Many[_Field] = Field(default_factory=list)

    @property
    def lines(self) -> list[str | None]:
        fields = (": ".join(filter(None, (field.name, field.value))) for field in self.fields)
        return [self.title, self.description, *fields]


class _Forwarded(Wire):
    content: str = ""
    embeds: Many[_Embed] = Field(default_factory=list)


class _Message(Wire):
    id: Name
    type: Name = "Default"
    timestamp: Moment
    timestamp_edited: OptionalMoment = None
    content: str = ""
    author: _User
    mentions: Many[_User] = Field(default_factory=list)
    embeds: Many[_Embed] = Field(default_factory=list)
    reference: _Reference | None = None
    forwarded_message: _Forwarded | None = None


def recognises(head: str, paths: set[str]) -> bool:
    return {"guild.id", "channel.id"} <= paths or "messages.item.timestampEdited" in paths


def read(file: File, options: Options) -> Iterator[Item]:
    fields: dict[str, Any] = {}
    header, threads = None, Threads()
    for line, value in JsonStream(file).messages(fields, needs=("guild", "channel")):
        header = header or _Header.parse(fields)
        yield convert_or_problem(line, _message, value, header, threads)
    if "messages" not in fields:
        raise Problem('is not a DiscordChatExporter file: it has no "messages"')


def _message(value: object, header: _Header, threads: Threads) -> Item:
    message, channel = _Message.parse(value), header.channel
    if message.type not in _SPOKEN:
        is_notice = message.type in _NUMBERED_NOTICES or not message.type.isdigit()
        return Skip.NOTICE if is_notice else Unknown(message.type)
    reply_to = message.reference.message_id if message.reference and message.type == "Reply" else None
    if "Thread" in channel.type and channel.category_id:
        # A thread has the id of the message that opened it, and its "category" is its channel.
        session, name = channel.category_id, channel.category
        thread = channel.id if channel.id != message.id else None
    else:
        session, name, thread = channel.id, channel.name, threads.root(message.id, reply_to)
    guild = "@me" if header.guild.id == _DIRECT_MESSAGES else header.guild.id
    item = message_or_skip(
        _text(message),
        role="assistant" if message.author.is_bot else "user",
        session_id=f"discord-{session}",
        external_id=message.id,
        thread_id=thread,
        reply_to=reply_to,
        metadata={"channel": f"#{name}"} if name and guild != "@me" else None,
        author=message.author.nickname or message.author.name,
        author_id=message.author.id,
        timestamp=message.timestamp,
        edited_at=message.timestamp_edited,
        url=f"https://discord.com/channels/{guild}/{channel.id}/{message.id}",
    )
    return corrected(item) if message.forwarded_message or any(e.fields for e in message.embeds) else item


def _text(message: _Message) -> str:
    names = {user.id: user.nickname or user.name for user in message.mentions}

    def readable(match: re.Match[str]) -> str:
        if match["time"]:
            return f"{datetime.fromtimestamp(int(match['time']), UTC):%Y-%m-%d %H:%M} UTC"
        return match["emoji"] or f"@{names.get(match['user'], match['user'])}"

    # A person's embeds are previews of links, in someone else's words.
    embeds = message.embeds if message.author.is_bot else []
    parts = [message.content, *(line for embed in embeds for line in embed.lines)]
    if forwarded := message.forwarded_message:
        cards = (line for embed in forwarded.embeds for line in embed.lines if line)
        parts.append(quotation("Forwarded", forwarded.content or "\n".join(cards)))
    return _MARKUP.sub(readable, "\n".join(filter(None, parts)))
