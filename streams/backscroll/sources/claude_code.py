"""Claude Code's transcripts: JSON Lines, of which some are conversation."""

import re
from collections.abc import Iterator
from typing import Any

from backscroll.model.message import Message
from backscroll.model.parts import spoken_text
from backscroll.model.wire import Name, OptionalMoment, Wire
from backscroll.sources.files import File
from backscroll.sources.json_stream import json_lines
from backscroll.sources.reader import Item, Many, Options, Problem, Skip, convert_or_problem, message_or_skip

_BOOKKEEPING = {"leafUuid", "parentUuid", "snapshot", "operation", "permissionMode"}
_NOT_CONVERSATION = ("isMeta", "isCompactSummary", "isApiErrorMessage")
_WORDLESS = ("text", "image", "document")
# What the program, not the person, writes under the role `user`.
_INSERTED = re.compile(
    r"<((?:command|local-command|bash|ide)[-_][\w-]+|system-reminder|task-notification|cross-session-message)"
    r"(?: [^<>]{0,500})?>.*?(?:</\1>|\Z)"
    r"|\[Request interrupted by user[^\]\n]{0,40}\]",
    re.DOTALL,
)


class _Turn(Wire):
    content: str | Many[str | dict[str, Any]]


class _Line(Wire):
    type: str
    uuid: Name
    session_id: Name
    timestamp: OptionalMoment = None
    is_sidechain: bool = False
    message: _Turn


def recognises(head: str, paths: set[str]) -> bool:
    # The paths end at the first bad line, which may be the first line.
    if '"parentUuid":' in head and '"message":' in head:
        return True
    return "type" in paths and (bool(paths & _BOOKKEEPING) or {"uuid", "message.role"} <= paths)


def read(file: File, options: Options) -> Iterator[Item]:
    for entry in json_lines(file):
        yield (
            entry if isinstance(entry, Problem) else convert_or_problem(entry[0], _message, entry[1], options)
        )


def _as_turn(line: dict[str, Any]) -> dict[str, Any]:
    """A prompt typed while the assistant works is written as an attachment, as are other agents' notices."""
    match line.get("attachment"):
        case {"origin": {"kind": kind}} if kind != "human":
            return line
        case {"type": "queued_command", "prompt": prompt, **rest} if not rest.get("isMeta"):
            if rest.get("commandMode", "prompt") == "prompt":
                return {**line, "type": "user", "message": {"content": prompt}}
    return line


def _message(value: object, options: Options) -> Message | Skip:
    value = _as_turn(value) if isinstance(value, dict) else value
    if isinstance(value, dict) and (
        value.get("type") not in ("user", "assistant") or any(map(value.get, _NOT_CONVERSATION))
    ):
        return Skip.NOTICE
    line = _Line.parse(value)
    content = line.message.content
    text = content if isinstance(content, str) else spoken_text(content)
    # On a side chain the "user" is the assistant, instructing another.
    if line.is_sidechain:
        return Skip.TOOL
    if not text.strip():
        kinds = [part.get("type") for part in content if isinstance(part, dict)]
        return Skip.NO_TEXT if all(kind in _WORDLESS for kind in kinds) else Skip.TOOL
    if line.type == "user" and not (text := _INSERTED.sub("", text).strip()):
        return Skip.NOTICE
    return message_or_skip(
        text,
        role=line.type,
        session_id=line.session_id,
        external_id=line.uuid,
        timestamp=line.timestamp.astimezone(options.zone)
        if line.timestamp and options.zone
        else line.timestamp,
    )
