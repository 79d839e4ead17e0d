"""Imports go in first, so that they are soon durable and searchable. Their later stages follow."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from backscroll.model.ids import ProfileRef

# Live traffic comes a few messages at a time. This many in one write are an import, or a backlog.
BULK_MESSAGES = 250
LULL_SECONDS = 0.5
LONGEST_HOLD_SECONDS = 30


class BulkImports:
    """Holds back the profiles that are written in bulk, until there is a lull in such writes."""

    def __init__(self) -> None:
        self._held_until: dict[ProfileRef, float] = {}
        self._writing = 0
        self._lull_begins = -math.inf

    @contextmanager
    def writing(self, ref: ProfileRef, messages: int) -> Iterator[None]:
        if messages < BULK_MESSAGES:
            yield
            return
        self._end_in_a_lull()
        self._held_until.setdefault(ref, time.monotonic() + LONGEST_HOLD_SECONDS)
        self._writing += 1
        try:
            yield
        finally:
            self._writing -= 1
            self._lull_begins = time.monotonic() + LULL_SECONDS

    def hold(self, ref: ProfileRef) -> float:
        """The seconds to put the profile's later stages off by, before asking again."""
        self._end_in_a_lull()
        return LULL_SECONDS if time.monotonic() < self._held_until.get(ref, -math.inf) else 0

    def release(self, ref: ProfileRef) -> None:
        """For the rest of this run of writes."""
        if ref in self._held_until:
            self._held_until[ref] = -math.inf

    def _end_in_a_lull(self) -> None:
        if not self._writing and time.monotonic() >= self._lull_begins:
            self._held_until.clear()
