"""Telegram Desktop's `result.json`, of one chat or of a whole account."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, timezone
from typing import Any

from pydantic import Field

from backscroll.model.message import Message
from backscroll.model.wire import Name, OptionalMoment, OptionalName, Wire
from backscroll.sources.corrections import corrected
from backscroll.sources.files import File
from backscroll.sources.json_stream import JsonStream, json_paths
from backscroll.sources.reader import (
    DateOrder,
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
from backscroll.sources.times import UTC_ASSUMED, in_zone, read_time

_CHAT_LISTS = ("chats", "left_chats")
_ACCOUNT = {"personal_information", "contacts.list", "frequent_contacts", "chats.list", "left_chats.list"}
_CHAT = {"messages.item.from_id", "messages.item.actor_id", "messages.item.text_entities"}
_LINKABLE = ("supergroup", "channel")
_DELETED_ACCOUNT = "Deleted Account"
_WIDEST_OFFSET = timedelta(hours=14)
# Where the blocks of a rich message keep what they show.
_SHOWN = ("title", "text", "formula", "block", "blocks", "items", "rows", "cells", "caption", "credit")


class _Answer(Wire):
    text: Any = None


class _Poll(Wire):
    """Or a checklist, which has a title."""

    question: Any = None
    title: Any = None
    answers: Many[_Answer] = Field(default_factory=list)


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
    text: str | list[Any] | None = None
    rich_message: dict[str, Any] | None = None
    poll: _Poll | None = None
    todo_list: _Poll | None = None
    place_name: str | None = None
    address: str | None = None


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


def _message(value: object, chat: dict[str, Any], threads: Threads, options: Options) -> Item:
    message = _Message.parse(value)
    if message.type == "service":
        return Skip.NOTICE
    if message.type != "message":
        return Unknown(message.type)
    text = _text(message)
    # The name is null if the account has been deleted.
    if "forwarded_from" in message.model_fields_set:
        text = quotation(f"Forwarded from {message.forwarded_from or _DELETED_ACCOUNT}", text)
    reply_to = None if message.reply_to_peer_id else message.reply_to_message_id
    edited = _time(message.edited, message.edited_unixtime, options)
    linkable = str(chat.get("type")).endswith(_LINKABLE)
    item = message_or_skip(
        text,
        session_id=f"telegram-{chat['id']}",
        external_id=message.id,
        thread_id=threads.root(message.id, reply_to),
        reply_to=reply_to,
        metadata={"channel": chat["name"]} if chat.get("name") else None,
        author=message.sender or _DELETED_ACCOUNT,
        author_id=message.from_id,
        timestamp=_time(message.date, message.date_unixtime, options),
        # Older exports mark a message that was never edited with the start of 1970.
        edited_at=edited if edited and edited.year > 1970 else None,
        url=f"https://t.me/c/{chat['id']}/{message.id}" if linkable else None,
    )
    from_nobody = "forwarded_from" in message.model_fields_set and not message.forwarded_from
    return corrected(item) if message.poll or from_nobody else item


def _text(message: _Message) -> str:
    lines = [_inline(message.text), _blocks(message.rich_message), message.place_name, message.address]
    if poll := message.poll or message.todo_list:
        lines += [_inline(poll.question or poll.title), *(f"- {_inline(a.text)}" for a in poll.answers)]
    return "\n".join(filter(None, lines))


def _inline(text: object) -> str:
    """A string, a formatted part, or a list of either."""
    if isinstance(text, list):
        return "".join(map(_inline, text))
    if not isinstance(text, dict):
        return text if isinstance(text, str) else ""
    words = _inline(text.get("text", text.get("source")))
    return f"{words} ({text['href']})" if text.get("href") else words


def _blocks(block: object, separator: str = "\n") -> str:
    if isinstance(block, list):
        return separator.join(filter(None, map(_blocks, block)))
    if not isinstance(block, dict) or isinstance(block.get("text"), str | list) or "href" in block:
        return _inline(block)
    parts = (_blocks(block.get(key), " | " if key == "cells" else "\n") for key in _SHOWN)
    return "\n".join(filter(None, parts))


def _time(local: str | None, instant: datetime | None, options: Options) -> datetime | None:
    """The exporting computer's clock and the instant, when both are given, tell the zone between them."""
    wall = read_time(local, DateOrder.YMD, "date") if local else None
    if not instant:
        return in_zone(wall, options.zone) if wall else None
    if wall and abs(offset := wall.replace(tzinfo=UTC) - instant) <= _WIDEST_OFFSET:
        return instant.astimezone(timezone(timedelta(minutes=round(offset / timedelta(minutes=1)))))
    return instant.astimezone(options.zone or UTC)
