"""A prompt with the schema of its reply, and how a reply is read."""

import json
import re
import string
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import orjson
from pydantic import BaseModel, ConfigDict, ValidationError

_CHARACTERS_PER_TOKEN = 4
_THINKING = re.compile(r"\A\s*<think(?:ing)?>.*?(?:</think(?:ing)?>|\Z)", re.DOTALL)
_OPENING = re.compile(r'\{\s*"|^\s*\[(?=\s*[{\]])', re.MULTILINE)
_DECODER = json.JSONDecoder(strict=False)
# JSON escapes control characters, but not these further ways to end a line.
_LINE_BREAKS = str.maketrans(dict.fromkeys("\x85\u2028\u2029", "\n"))


def _untitled(schema: dict[str, Any]) -> None:
    """Titles only repeat the names, and are paid for in every call."""
    for part in (schema, *schema["properties"].values()):
        part.pop("title", None)


class Reply(BaseModel):
    """What a model sends back. Subclasses have no docstring, which would be sent as part of the schema."""

    model_config = ConfigDict(
        str_strip_whitespace=True, coerce_numbers_to_str=True, defer_build=True, json_schema_extra=_untitled
    )


R = TypeVar("R", bound=Reply)


@dataclass(frozen=True)
class Prompt(Generic[R]):
    stage: str
    """Names the schema, and labels the metrics."""
    reply: type[R]
    instructions: str
    """These show the reply's shape as well, for servers that ignore a schema."""

    def read(self, text: str) -> R | None:
        """The last JSON value of the right shape, whatever reasoning or fence surrounds it."""
        text = _THINKING.sub("", text, count=1)
        found, position = None, 0
        while opening := _OPENING.search(text, position):
            start = opening.end() - 1 if opening[0].endswith("[") else opening.start()
            try:
                value, position = _DECODER.raw_decode(text, start)
            except json.JSONDecodeError as error:
                # What came before a broken value was a draft, and what is inside it is a fragment.
                found, position = None, max(error.pos, opening.end())
            except (RecursionError, ValueError):
                found, position = None, len(text)
            else:
                found = self._validated(value) or found
        return found

    def _validated(self, value: Any) -> R | None:
        if isinstance(value, list):
            # With no schema to hold them, models leave out the object around a list.
            value = {next(iter(self.reply.model_fields)): value}
        try:
            return self.reply.model_validate(value)
        except ValidationError:
            return None


def quoted(text: str) -> str:
    """Users' text in a prompt: one JSON string, which can end neither its line nor its section."""
    return orjson.dumps(text.translate(_LINE_BREAKS)).decode().replace("</", "<\\/")


def tokens(text: str) -> int:
    """An estimate for any tokeniser: a character outside ASCII, or a pair of digits, is about one token."""
    foreign = len(text) - len(text.encode("ascii", errors="ignore"))
    digits = sum(map(text.count, string.digits))
    return foreign + (len(text) - foreign + digits) // _CHARACTERS_PER_TOKEN + 1


def section(tag: str, lines: list[str]) -> str:
    return "\n".join([f"<{tag}>", *lines, f"</{tag}>"])
