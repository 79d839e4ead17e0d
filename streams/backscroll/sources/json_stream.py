"""JSON of any size, read a value at a time, with the line that each value starts on."""

import pickle
import re
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import chain
from typing import Any

import ijson
import orjson

from backscroll.model.limits import KIB, MIB
from backscroll.model.surrogates import HALF_IN_JSON, SOUND_JSON, well_formed_json
from backscroll.sources.files import LINE_BYTES, File, decoded
from backscroll.sources.reader import Problem

_PIECE_BYTES = 64 * KIB
_LARGEST_PIECE_BYTES = 4 * MIB
_DEPTH = 200
_RECORD_VALUES = 2_000_000
_PATH_DEPTH = 4
_PATH_KEY_CHARACTERS = 64
_CUT_SHORT = rb"(?P<cut>\\[^\n]{0,10}\Z)"
# Telegram writes a control character as `\x1B`, which JSON does not allow.
_CONTROL = rb"\\x(?P<control>[01][0-9A-F])"
_ESCAPE = re.compile(b"|".join([SOUND_JSON, _CUT_SHORT, _CONTROL, HALF_IN_JSON]))
_END = "end"


class JsonStream:
    """A cursor. Whoever iterates over `items` or `keys` consumes one value at each step."""

    def __init__(self, file: File) -> None:
        self.line = 1
        self.event = ""
        self._scalar: Any = None
        self._values = 0
        self._events = self._parse(file)
        self._advance()

    def documents(self) -> Iterator[int]:
        while self.event != _END:
            yield self.line

    def items(self) -> Iterator[int]:
        self._enter("start_array", "a list")
        while self.event != "end_array":
            yield self.line
        self._advance()

    def keys(self) -> Iterator[str]:
        self._enter("start_map", "an object")
        while self.event != "end_map":
            key = self._scalar
            self._advance()
            yield key
        self._advance()

    def value(self, depth: int = 0) -> Any:
        if depth > _DEPTH:
            raise Problem(f"is nested more than {_DEPTH} levels deep", self.line)
        self._values = self._values + 1 if depth else 0
        if self._values > _RECORD_VALUES:
            raise Problem(f"holds a record of more than {_RECORD_VALUES:,} values", self.line)
        if self.event == "start_map":
            return {key: self.value(depth + 1) for key in self.keys()}
        if self.event == "start_array":
            return [self.value(depth + 1) for _ in self.items()]
        scalar = self._scalar
        self._advance()
        return float(scalar) if type(scalar) is Decimal else scalar

    def values(self) -> Iterator[tuple[int, Any]]:
        """The members of a list, or a value that stands alone."""
        for line in self.items() if self.event == "start_array" else [self.line]:
            yield line, self.value()

    def messages(self, fields: dict[str, Any], needs: tuple[str, ...]) -> Iterator[tuple[int, Any]]:
        """An object's `messages`. Its other keys go into `fields`, and those it `needs` get there first."""
        with tempfile.TemporaryFile() as early:
            try:
                for key in self.keys():
                    if key != "messages" or self.event != "start_array":
                        fields[key] = self.value()
                        continue
                    fields[key] = []
                    if all(name in fields for name in needs):
                        yield from self.values()
                    else:
                        for entry in self.values():
                            pickle.dump(entry, early)
            except Problem as problem:
                damage: Problem | None = problem
            else:
                damage = None
            size = early.tell()
            early.seek(0)
            while early.tell() < size:
                yield pickle.load(early)
        if damage:
            raise damage

    def _enter(self, event: str, what: str) -> None:
        if self.event != event:
            raise Problem(f"expected {what} here", self.line)
        self._advance()

    def _advance(self) -> None:
        # The cursor looks one event ahead. Damage is raised only on moving past it, so that the value
        # before it is not lost.
        if isinstance(self._scalar, Problem):
            raise self._scalar
        try:
            self.event, self._scalar = next(self._events, (_END, None))
        except Problem as problem:
            self.event, self._scalar = "damage", problem

    def _parse(self, file: File) -> Iterator[tuple[str, Any]]:
        events = ijson.sendable_list()
        parser = ijson.basic_parse_coro(events, multiple_values=True)
        unfinished, waiting = 0, b""
        try:
            for self.line, piece in _valid_pieces(file):
                waiting += piece
                # yajl reads an unfinished string again from its start each time, so it is given more at once.
                if len(waiting) < min(unfinished, _LARGEST_PIECE_BYTES) and not piece.endswith(b"\n"):
                    continue
                parser.send(waiting)
                unfinished, waiting = 0 if events else unfinished + len(waiting), b""
                if unfinished > LINE_BYTES:
                    raise Problem(f"holds a value over the limit of {LINE_BYTES // MIB} MiB", self.line)
                yield from events
                events.clear()
            if waiting:
                parser.send(waiting)
            parser.close()
        except (ijson.JSONError, ValueError) as error:
            yield from events
            raise Problem(f"is not valid JSON: {_reason(error)}", self.line) from None
        finally:
            with suppress(ijson.JSONError):
                parser.close()
        yield from events


def _valid_pieces(file: File) -> Iterator[tuple[int, bytes]]:
    """The file's pieces, with the escapes that a parser would refuse or garble written again."""
    number, cut = 1, b""

    def rewrite(escape: re.Match[bytes]) -> bytes:
        nonlocal cut
        if escape["cut"]:
            # It may go on in the next piece.
            cut = escape["cut"]
            return b""
        if escape["half"]:
            file.has_half_characters = True
            return well_formed_json(escape["half"])
        return b"\\u00" + escape["control"] if escape["control"] else escape[0]

    # A last line ending lets go of what was held back.
    for line, piece in chain(file.pieces(_PIECE_BYTES), [(0, b"\n")]):
        if line or cut:
            number, piece, cut = line or number, cut + piece, b""
            # The parser takes an empty piece for the end.
            if piece := _ESCAPE.sub(rewrite, piece) if b"\\" in piece else piece:
                yield number, piece


def _reason(error: Exception) -> str:
    # After its first line, yajl quotes the text.
    detail = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
    reason = detail.partition("\n")[0].rpartition("error: ")[2].rstrip(".")
    return "the file ends too soon" if reason == "premature EOF" else reason


def json_lines(file: File) -> Iterator[tuple[int, Any] | Problem]:
    """The value on each line that is not blank."""
    for number, line in file.byte_lines():
        whole = well_formed_json(line)
        file.has_half_characters |= whole != line
        try:
            # Files joined with `cat` keep their byte-order marks.
            if text := decoded(number, whole).strip().removeprefix("\ufeff"):
                yield number, orjson.loads(text)
        except orjson.JSONDecodeError as error:
            yield Problem(f"is not valid JSON: {error.msg} at column {error.colno}", number)
        except Problem as problem:
            yield problem


def json_paths(head: str) -> set[str]:
    """The paths in the opening of a JSON text, such as `messages.item.author`."""
    paths = set()
    # Not `ijson.parse`, which spells out the path of every value, however deep.
    keys: list[str] = []
    with suppress(ijson.JSONError, ValueError):
        for event, value in ijson.basic_parse(well_formed_json(head.encode()), multiple_values=True):
            if event in ("end_map", "end_array"):
                keys.pop()
            elif event == "map_key":
                keys[-1] = value[:_PATH_KEY_CHARACTERS]
            if len(keys) <= _PATH_DEPTH:
                paths.add(".".join(keys))
            if event in ("start_map", "start_array"):
                keys.append("item")
    return paths
