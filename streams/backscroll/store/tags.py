"""The tags that records are filtered by. They are part of the stored format."""

from datetime import date
from functools import lru_cache
from typing import Literal

from backscroll.model.ids import digest
from backscroll.model.metadata import MetadataItem

Stage = Literal["window", "extract", "embed", "mend", "consolidate"]

# Work that waits. A record carries the tag from the write that makes the work until the write that ends it.
DUE_WINDOW = "due:window"
DUE_EXTRACT = "due:extract"
DUE_EMBED = "due:embed"
DUE_RECOVERY = "due:mend"
DUE_CONSOLIDATE = "due:consolidate"
DUE: dict[Stage, str] = {
    "window": DUE_WINDOW,
    "extract": DUE_EXTRACT,
    "embed": DUE_EMBED,
    "mend": DUE_RECOVERY,
    "consolidate": DUE_CONSOLIDATE,
}
FAILED = "failed"
TROUBLED = "troubled"
RETAINING = "retaining"
"""A profile or namespace that has, or has had, a retention of its own."""

SAID = "said"
"""A message that is neither deleted nor the source of a `remember`."""
REMEMBERED = "remembered"
BY_PERSON = "person"
"""A message in the role `user`."""
SEVERAL_SOURCES = "sources:several"
SEVERAL_SESSIONS = "sessions:several"
"""Memories of which a filter may hide a part."""
MANY_SOURCES = "sources:many"
"""A memory that may have more sources than it lists, and so more authors and metadata than it has tags."""
PLAN = "plan"
"""A memory that expires on a date."""
REVISED = "revised"
"""A chain in which one statement has replaced another, or any part of a long chain."""

_FIRST_YEAR = 2000


def session(session_id: str) -> str:
    return f"session:{session_id}"


@lru_cache(maxsize=4096)
def thread(session_id: str, thread_id: str | None) -> str:
    """A thread, or what is said in a session outside its threads."""
    return f"strand:{digest(session_id, thread_id)[:16]}"


def until(day: date) -> list[str]:
    """A plan's year, month and day, so that a few tags can name every day before another."""
    return [f"until:{max(day.year, _FIRST_YEAR)}", f"until:{day.year}-{day.month}", f"until:{day}"]


def until_before(day: date) -> list[str]:
    """A plan that ends before the day has one of these."""
    return [
        *(f"until:{year}" for year in range(_FIRST_YEAR, day.year)),
        *(f"until:{day.year}-{month}" for month in range(1, day.month)),
        *(f"until:{day.replace(day=earlier)}" for earlier in range(1, day.day)),
    ]


def follows(message_id: str) -> str:
    return f"follows:{message_id}"


def answers(message_id: str) -> str:
    return f"answers:{message_id}"


def party(place: str, name: int) -> str:
    return f"party:{place}:{name:x}"


def is_of_one_session(tag: str) -> bool:
    """Whether all the messages that have this tag are in the same session."""
    return tag.startswith(("strand:", "follows:", "answers:", "party:"))


def speaker(word: str) -> str:
    """One folded word of the author's name."""
    return f"speaker:{word}"


@lru_cache(maxsize=4096)
def author(name: str) -> str:
    """The author's exact name. Like the next two it is hashed, so that it holds no text."""
    return f"author:{digest(name)}"


@lru_cache(maxsize=4096)
def author_id(id: str) -> str:
    return f"author-id:{digest(id)}"


def metadata(key: str, item: MetadataItem) -> str:
    """A key with its value, or with one item of its list. 1 and 1.0 are alike; "1" and true are not."""
    value = int(item) if isinstance(item, float) and item.is_integer() else item
    return f"meta:{digest(key, type(value).__name__, str(value))}"


def cites(message_id: str) -> str:
    return f"cites:{message_id}"


def topic(key: str) -> str:
    return f"topic:{key}"


def asked_as(key: str) -> str:
    """A key by which a question may name a memory's topic."""
    return f"asked:{key}"


def rule_chain(chain_id: str) -> str:
    return f"ruled:{chain_id}"


def claim(value: str) -> str:
    return f"claim:{value}"


def status(name: str) -> str:
    return f"status:{name}"


def memory_type(name: str) -> str:
    return f"type:{name}"


def format_version(version: int) -> str:
    return f"format:{version}"


def namespace(name: str) -> str:
    return f"namespace:{name}"
