"""The names that other programs give to a message's fields, as a table's headers or a JSON record's keys."""

import re
from contextlib import suppress
from datetime import datetime, tzinfo
from functools import lru_cache
from typing import Any

from backscroll.model.limits import NAME_CHARACTERS
from backscroll.model.message import Message
from backscroll.model.wire import parse_moment, quote_value
from backscroll.sources.times import localized

# For each field, the names that stand for it, the likeliest first.
_NAMES = {
    "content": "content text message body messagetext messagecontent messagebody msg comment",
    "author": "author authorname sender sendername from username user speaker name",
    "author_id": "authorid senderid userid fromid",
    "timestamp": "timestamp datetime createdat sentat created sent ts messagedate",
    "date": "date day",
    "time": "time",
    "edited_at": "editedat",
    "session_id": "sessionid session conversationid conversation channelid channel channelname chat room",
    "external_id": "externalid messageid msgid id",
    "thread_id": "threadid threadts",
    "reply_to": "replyto replytoid inreplyto replytomessageid",
    "role": "role",
    "url": "url permalink link",
}
FIELD_NAMES = {field: names.split() for field, names in _NAMES.items()}

_AUTHORS = [*FIELD_NAMES["author"], "displayname", "nickname", "nick"]
_TIMES = [*FIELD_NAMES["timestamp"], "timestampms", "createtime", "createdtime", "date", "time"]
_OWN_KEYS = {name.replace("_", "") for name in Message.model_fields}
_TRANSCRIPT_KEYS = {"id", "type", "name", "status", "toolcalls", "toolcallid", "refusal", "annotations"}
_KEYS_SHOWN = 5
# A small number under such a name is a duration, and not a moment in 1970.
_FIRST_YEAR = 1971


@lru_cache(maxsize=256)
def plain_name(name: str) -> str:
    return re.sub(r"\(.*\)|[\W_]", "", name[:NAME_CHARACTERS].lower())


def is_from_meta(record: dict[str, Any]) -> bool:
    """Whether it is from an export of Messenger or Instagram."""
    return "sender_name" in record and "timestamp_ms" in record


def foreign_fields(
    record: dict[str, Any], message: Message, zone: tzinfo | None
) -> tuple[dict[str, Any], list[str]]:
    """The author and time that a record gives under other names, and the keys that may hide one still."""
    needs_author = message.author is None and message.role != "tool"
    if message.timestamp and not needs_author:
        return {}, []
    values = {plain_name(key): value for key, value in record.items() if value is not None}
    found: dict[str, Any] = {}
    if needs_author and (author := next(filter(None, map(_name, map(values.get, _AUTHORS))), None)):
        found["author"] = author
    if not message.timestamp:
        day_and_time = f"{values.get('date')} {values.get('time')}"
        times = (_moment(value, zone) for value in (day_and_time, *map(values.get, _TIMES)) if value)
        if moment := next(filter(None, times), None):
            found["timestamp"] = moment
    if is_from_meta(record):
        # Meta escapes each byte of UTF-8 as if it were a character.
        with suppress(UnicodeError):
            texts = {"content": message.content, "author": found.get("author", message.author or "")}
            found |= {name: text.encode("latin-1").decode() for name, text in texts.items() if text}

    has_speaker = not needs_author or "author" in found or "role" in record
    if has_speaker and (message.timestamp or "timestamp" in found):
        return found, []
    known = _OWN_KEYS | _TRANSCRIPT_KEYS | {*(_AUTHORS if "author" in found else ())}
    unread = [key for key in record if plain_name(key) in values and plain_name(key) not in known]
    return found, list(map(quote_value, unread[:_KEYS_SHOWN]))


def _name(value: object) -> str | None:
    if isinstance(value, dict):
        inner = {plain_name(key): each for key, each in value.items()}
        value = next((inner[name] for name in _AUTHORS if isinstance(inner.get(name), str)), None)
    return value.strip()[:NAME_CHARACTERS] if isinstance(value, str) else None


def _moment(value: object, zone: tzinfo | None) -> datetime | None:
    with suppress(ValueError):
        if (moment := parse_moment(localized(value, zone))).year >= _FIRST_YEAR:
            return moment
    return None
