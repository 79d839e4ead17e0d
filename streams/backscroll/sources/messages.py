"""Backscroll's own messages, and OpenAI- and Anthropic-style ones, as JSON or JSON Lines."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import orjson

from backscroll.model.ids import EXPORT_FORMAT
from backscroll.model.message import Message
from backscroll.model.wire import OptionalName, Wire
from backscroll.sources.files import File
from backscroll.sources.json_stream import JsonStream, json_lines
from backscroll.sources.reader import Item, Options, Problem, Skip, convert_or_problem, in_session
from backscroll.sources.times import localized

_TIME_FIELDS = ("timestamp", "editedAt", "edited_at")
_TOOL_ITEMS = ("function_call", "function_call_output", "reasoning")
_PROBED_LINES = 20
_OUR_EXPORT = re.compile(rf'\s*{{[^{{}}]*"format":\s*"{EXPORT_FORMAT}"')


class _Batch(Wire):
    session_id: OptionalName = None


def recognises(head: str, paths: set[str]) -> bool:
    fields = {"content", "messages", "item.content", "item.messages"}
    return bool(paths & fields) or (_is_json_lines(head) and '"content"' in head)


def read(file: File, options: Options) -> Iterator[Item]:
    if _OUR_EXPORT.match(file.head()):
        raise Problem("is an export of Backscroll's, not chat history; `backscroll restore` reads it")
    items = _lines(file, options) if _is_json_lines(file.head()) else _document(file, options)
    return in_session(items, options.session)


def _is_json_lines(head: str) -> bool:
    """Whether each line stands alone, even if the first is a bad one."""
    lines = [line for line in map(str.strip, head.split("\n")) if line][:_PROBED_LINES]
    if len(lines) < 2:
        return False
    if lines[0].startswith(("[", "{")) and lines[0].endswith(("[", "{", ",")):
        return False
    return _is_json(lines[0]) or (not lines[0].startswith("[") and any(map(_is_json, lines)))


def _is_json(line: str) -> bool:
    try:
        return isinstance(orjson.loads(line), dict | list)
    except orjson.JSONDecodeError:
        return False


def _lines(file: File, options: Options) -> Iterator[Item]:
    for entry in json_lines(file):
        if isinstance(entry, Problem):
            yield entry
        else:
            yield from _value(*entry, options)


def _document(file: File, options: Options) -> Iterator[Item]:
    stream = JsonStream(file)
    for line in stream.documents():
        if stream.event != "start_map":
            for entry in stream.values():
                yield from _value(*entry, options)
            continue
        fields: dict[str, Any] = {}
        entries = stream.messages(fields, needs=("sessionId",))
        if first := next(entries, None):
            yield from _batch(line, fields, chain([first], entries), options)
        else:
            yield from _value(line, fields, options)


def _value(line: int, value: object, options: Options) -> Iterator[Item]:
    if isinstance(value, list):
        value = {"messages": value}
    if isinstance(value, dict) and isinstance(value.get("messages"), list):
        yield from _batch(line, value, ((line, item) for item in value["messages"]), options)
    else:
        yield convert_or_problem(line, _message, value, options)


def _batch(
    line: int, fields: dict[str, Any], entries: Iterable[tuple[int, Any]], options: Options
) -> Iterator[Item]:
    batch = convert_or_problem(line, _Batch.parse, fields)
    if isinstance(batch, Problem):
        yield batch
        return
    items = (convert_or_problem(number, _message, value, options) for number, value in entries)
    yield from in_session(items, batch.session_id or options.session)


def _message(value: object, options: Options) -> Message | Skip:
    if isinstance(value, dict):
        if "role" not in value and value.get("type") in _TOOL_ITEMS:
            return Skip.TOOL
        if options.zone:
            value.update(
                {name: localized(value[name], options.zone) for name in _TIME_FIELDS if name in value}
            )
    message = Message.parse(value)
    return Skip.NO_TEXT if message.is_blank else message
