"""What a request may be limited to. `sessions` is access control, and the other conditions only select."""

from collections.abc import Collection, Mapping
from datetime import date, datetime
from math import isfinite
from typing import Annotated, Any, Self, TypedDict

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, WithJsonSchema, model_validator

from backscroll.model.limits import FILTER_ITEMS, FILTER_KEYS
from backscroll.model.wire import Limit, Moment, Name, Wire

When = datetime | date | str | float | None
Value = str | bool | int | float

_VALUE_TYPES = ["string", "number", "boolean"]


def _at_most(limit: int, what: str) -> BeforeValidator:
    def check(items: object) -> object:
        if isinstance(items, list | tuple | set | frozenset | dict) and len(items) > limit:
            raise ValueError(f"is over the limit of {limit:,} {what}")
        return items

    return BeforeValidator(check)


def _alternatives(wanted: object) -> list[Value]:
    values: list[Any] = list(wanted) if isinstance(wanted, list | tuple | set | frozenset) else [wanted]
    for value in values:
        if not isinstance(value, Value) or (isinstance(value, float) and not isfinite(value)):
            raise ValueError("must be a string, a number, a boolean or a list of those")
        if isinstance(value, int) and value.bit_length() > 63:
            raise ValueError("is too large a number")
        if isinstance(value, str) and value != value.encode(errors="replace").decode():
            raise ValueError("is not valid Unicode")
    return values


Names = Annotated[list[Name], Field(max_length=FILTER_ITEMS), _at_most(FILTER_ITEMS, "items")]
Alternatives = Annotated[
    Any,
    AfterValidator(_alternatives),
    _at_most(FILTER_ITEMS, "items"),
    WithJsonSchema({"type": [*_VALUE_TYPES, "array"], "items": {"type": _VALUE_TYPES}}),
]


class Seal(Wire):
    """Keeps a request inside some sessions."""

    model_config = ConfigDict(extra="forbid")

    sessions: Names | None = None
    """The sessions that the caller may read. Nothing in the result comes from any other."""

    @property
    def conditions(self) -> list[str]:
        """The names of those that are set."""
        return [name for name, value in self if value is not None]


class Filter(Seal):
    """Every condition must hold. A list holds if any of its items does, so an empty one matches nothing."""

    authors: Names | None = None
    """Only what these people said, by name or author id."""
    since: Moment | None = None
    """Only what was said from this ISO 8601 time on. A day means its start, in UTC."""
    until: Limit | None = None
    """Only what had been said by this ISO 8601 time. A day means its end, in UTC."""
    metadata: Annotated[dict[Name, Alternatives], _at_most(FILTER_KEYS, "keys")] | None = None
    """Only messages whose metadata has each of these keys, with the value or one of the values given."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.since and self.until and self.since > self.until:
            raise ValueError('has "since" after "until"')
        return self

    def in_session(self, session_id: str) -> Self:
        """Narrowed to that session, or to none if it is not among `sessions`."""
        readable = self.sessions is None or session_id in self.sessions
        return self.model_copy(update={"sessions": [session_id] if readable else []})


class FilterKeywords(TypedDict, total=False):
    """A `Filter`, as a method takes it."""

    sessions: Collection[str] | None
    authors: Collection[str] | None
    since: When
    until: When
    metadata: Mapping[str, Value | Collection[Value]] | None
