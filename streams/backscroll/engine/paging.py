"""Cursors, and pages that fit in one reply."""

import re
from collections.abc import Sequence
from typing import TypeVar

from backscroll.batching import batched
from backscroll.model.errors import InvalidInput
from backscroll.model.limits import PAYLOAD_BYTES
from backscroll.model.wire import Wire
from backscroll.store.records import Record

T = TypeVar("T", bound=Record)

_CURSOR = re.compile(r"(?:[0-9a-f]{2})+")


def to_cursor(position: str) -> str:
    return position.encode().hex()


def from_cursor(cursor: str | None) -> str | None:
    """The position that a cursor holds. It means nothing outside the profile that it is used in."""
    if not cursor:
        return None
    position = bytes.fromhex(cursor) if _CURSOR.fullmatch(cursor) else b"\xff"
    if not position.isascii():
        raise InvalidInput('"cursor" is not one that an earlier page gave')
    return position.decode()


def cut_page(records: list[T], limit: int) -> tuple[list[T], str | None]:
    """The first `limit` records, and a cursor if there are more."""
    return records[:limit], to_cursor(records[limit - 1].position) if len(records) > limit else None


def fitting(items: Sequence[Wire]) -> int:
    """How many of the first items fit in a reply; at least one."""
    return len(next(batched(items, PAYLOAD_BYTES, lambda item: len(item.model_dump_json().encode()) + 1), []))
