"""Telegram Desktop's `result.json`, of one chat or of a whole account."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, timezone
from typing import Any

from pydantic import Field

from backscroll.model.message import Message
from backscroll.model.wire import Name, OptionalMoment, OptionalName, Wire
from backscroll.sources.files import File
from backscroll.sources.json_stream import JsonStream, json_paths
from backscroll.sources.reader import (
    DateOrder,
    Item,
    Options,
    Problem,
    Skip,
    Threads,
    convert_or_problem,
    message_or_skip,
)
from backscroll.sources.times import UTC_ASSUMED, in_zone, read_time

_CHAT_LISTS = ("chats", "left_chats")
_ACCOUNT = {"personal_information", "contacts.list", "frequent_contacts", "chats.list", "left_chats.list"}
_CHAT = {"messages.item.from_id", "messages.item.actor_id", "messages.item.text_entities"}
_LINKABLE = ("supergroup", "channel")
_WIDEST_OFFSET = timedelta(hours=14)


class _Entity(Wire):
    text: str = ""
    href: str | None = None


class _Poll(Wire):
    question: str = ""


class _Message(Wire):
    id: Name
    type: str = "message"
    date: str | None = None
    date_unixtime: OptionalMoment = None
    edited: str | None = None
    edited_unixtime: OptionalMoment = None
    sender: str | None = Field(None, alias="from")
    from_id: OptionalName = None
    forwarded_from: str | None = None
    reply_to_message_id: OptionalName = None
    reply_to_peer_id: OptionalName = None
    text: str | list[str | _Entity] | None = None
    poll: _Poll | None = None


def recognises(head: str, paths: set[str]) -> bool:
    return bool(paths & (_ACCOUNT | _CHAT)) and "messages.item.content" not in paths


def read(file: File, options: Options) -> Iterator[Item]:
    stream = JsonStream(file)
    paths = json_paths(file.head())
    if "messages" in paths:
        yield from _chat(stream, options)
        return
    if not paths & _ACCOUNT:
        raise Problem('is not a Telegram export: it has neither "messages" nor "chats"')
    for _ in _under(stream, _CHAT_LISTS):
        for _ in _under(stream, ("list",)):
            for _ in stream.items():
                yield from _chat(stream, options)


def _under(stream: JsonStream, wanted: tuple[str, ...]) -> Iterator[None]:
    for key in stream.keys():  # noqa: SIM118
        if key in wanted:
            yield
        else:
            stream.value()


def _chat(stream: JsonStream, options: Options) -> Iterator[Item]:
    chat: dict[str, Any] = {}
    threads = Threads()
    for line, value in stream.messages(chat, needs=("id", "type")):
        if "id" not in chat:
            raise Problem('is not a Telegram export: the chat has no "id"', line)
        item = convert_or_problem(line, _message, value, chat, threads, options)
        yield item
        if isinstance(item, Message) and not options.zone and not value.keys() >= {"date", "date_unixtime"}:
            yield UTC_ASSUMED


def _message(value: object, chat: dict[str, Any], threads: Threads, options: Options) -> Message | Skip:
    message = _Message.parse(value)
    if message.type == "service":
        return Skip.NOTICE
    text = _text(message)
    if text and message.forwarded_from:
        text = f"Forwarded from {message.forwarded_from}:\n> " + text.replace("\n", "\n> ")
    edited = _time(message.edited, message.edited_unixtime, options)
    linkable = str(chat.get("type")).endswith(_LINKABLE)
    return message_or_skip(
        text,
        session_id=f"telegram-{chat['id']}",
        external_id=message.id,
        thread_id=threads.root(message.id, None if message.reply_to_peer_id else message.reply_to_message_id),
        author=message.sender or "Deleted Account",
        author_id=message.from_id,
        timestamp=_time(message.date, message.date_unixtime, options),
        # Older exports mark a message that was never edited with the start of 1970.
        edited_at=edited if edited and edited.year > 1970 else None,
        url=f"https://t.me/c/{chat['id']}/{message.id}" if linkable else None,
    )


def _text(message: _Message) -> str:
    if not isinstance(message.text, list):
        return message.text or (message.poll.question if message.poll else "")
    return "".join(
        part if isinstance(part, str) else f"{part.text} ({part.href})" if part.href else part.text
        for part in message.text
    )


def _time(local: str | None, instant: datetime | None, options: Options) -> datetime | None:
    """The exporting computer's clock and the instant, when both are given, tell the zone between them."""
    wall = read_time(local, DateOrder.YMD, "date") if local else None
    if not instant:
        return in_zone(wall, options.zone) if wall else None
    if wall and abs(offset := wall.replace(tzinfo=UTC) - instant) <= _WIDEST_OFFSET:
        return instant.astimezone(timezone(timedelta(minutes=round(offset / timedelta(minutes=1)))))
    return instant.astimezone(options.zone or UTC)
