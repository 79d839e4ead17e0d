"""JSON of any size, read a value at a time, with the line that each value starts on."""

import pickle
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any

import ijson
import orjson

from backscroll.model.limits import KIB
from backscroll.sources.files import File, decoded
from backscroll.sources.reader import Problem

_PIECE_BYTES = 64 * KIB
_DEPTH = 200
_END = "end"


class JsonStream:
    """A cursor. Whoever iterates over `items` or `keys` consumes one value at each step."""

    def __init__(self, file: File) -> None:
        self.line = 1
        self.event = ""
        self._scalar: Any = None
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
        try:
            for self.line, piece in file.pieces(_PIECE_BYTES):
                parser.send(piece)
                yield from events
                events.clear()
            parser.close()
        except (ijson.JSONError, ValueError) as error:
            yield from events
            raise Problem(f"is not valid JSON: {_reason(error)}", self.line) from None
        finally:
            with suppress(ijson.JSONError):
                parser.close()
        yield from events


def _reason(error: Exception) -> str:
    # After its first line, yajl quotes the text.
    detail = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
    reason = detail.partition("\n")[0].rpartition("error: ")[2].rstrip(".")
    return "the file ends too soon" if reason == "premature EOF" else reason


def json_lines(file: File) -> Iterator[tuple[int, Any] | Problem]:
    """The value on each line that is not blank."""
    for number, line in file.byte_lines():
        try:
            # Files joined with `cat` keep their byte-order marks.
            if text := decoded(number, line).strip().removeprefix("\ufeff"):
                yield number, orjson.loads(text)
        except orjson.JSONDecodeError as error:
            yield Problem(f"is not valid JSON: {error.msg} at column {error.colno}", number)
        except Problem as problem:
            yield problem


def json_paths(head: str) -> set[str]:
    """The paths in the opening of a JSON text, such as `messages.item.author`."""
    paths = set()
    with suppress(ijson.JSONError, ValueError):
        for path, _, _ in ijson.parse(head.encode(), multiple_values=True):
            if path.count(".") > _DEPTH:
                break
            paths.add(path)
    return paths
