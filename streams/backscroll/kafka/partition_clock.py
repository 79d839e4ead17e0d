"""Keeps the time of a partition's records from running backwards when its broker's clock does.

A record that was appended earlier than the one before it is held to that one's time, until the clock has
caught up. Each hold is stored by offset: a running maximum would depend on where a replay starts.
"""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

from backscroll.kafka.records import Record, has_brokers_time
from backscroll.store.catalog_records import ClockRecord, Hold
from backscroll.store.collection import Collection

# The store is told the time only this often, so no record that was handled is later than that by more.
SLACK_MS = 1000


class _Read(NamedTuple):
    clock: ClockRecord | None
    offset: int
    ms: int
    """Those of the last record that this process read."""


class PartitionClocks:
    def __init__(self, catalog: Collection) -> None:
        self._catalog = catalog
        self._read: dict[str, _Read] = {}

    async def corrected(self, records: Sequence[Record]) -> list[Record]:
        """A batch of one partition, with timestamps that never fall. Any replay gives them the same."""
        appended = [record for record in records if has_brokers_time(record)]
        if not appended:
            return list(records)
        id, last = str(appended[0].partition), appended[-1]
        read = self._read.pop(id, None)
        # Otherwise another worker may have had the partition meanwhile.
        before = read if read and read.offset + 1 == appended[0].offset else None
        clocks = await self._catalog.update(
            ClockRecord,
            [id],
            lambda _, stored: _advanced(
                stored or ClockRecord(id=id), appended, before.ms if before else None
            ),
            assume={id: before.clock} if before and before.clock else None,
        )
        holds = clocks[id].holds if id in clocks else ()
        self._read[id] = _Read(clocks.get(id), last.offset, _time(holds, last))
        return [_held(holds, record) for record in records] if holds else list(records)


def _held(holds: Sequence[Hold], record: Record) -> Record:
    ms = _time(holds, record)
    return record if ms == record.timestamp else dataclasses.replace(record, timestamp=ms)


def _time(holds: Sequence[Hold], record: Record) -> int:
    return int(max([record.timestamp, *(hold.ms for hold in holds if hold.offset <= record.offset)]))


def _advanced(stored: ClockRecord, records: Sequence[Record], previous: int | None) -> ClockRecord | None:
    """The clock after these records, if the store has to know. `previous` is the time of the one before."""
    clock = stored
    for record in records:
        ceiling = max(clock.ms + SLACK_MS, previous or 0)
        if record.offset <= clock.offset and _is_of_a_new_topic(clock, record):
            clock = clock.replace(offset=-1, opened=None, holds=(Hold(offset=0, ms=ceiling + 1),))
        if record.offset == 0 and clock.opened is None:
            clock = clock.replace(opened=record.timestamp)
        ms = _time(clock.holds, record)
        # Up to the stored offset this is a replay, which takes the holds as they are.
        if record.offset > clock.offset and ms < max(clock.ms, previous or 0):
            ms = ceiling if previous is None else max(clock.ms, previous)
            clock = clock.replace(holds=(*clock.holds, Hold(offset=record.offset, ms=ms)))
        previous = ms
    last, ms = records[-1], _time(clock.holds, records[-1])
    if last.offset > clock.offset and (clock is not stored or ms > clock.ms + SLACK_MS):
        clock = clock.replace(offset=last.offset, ms=ms)
    return None if clock is stored else clock


def _is_of_a_new_topic(clock: ClockRecord, record: Record) -> bool:
    """For a record at an offset that has been read before."""
    if record.offset == 0 and clock.opened is not None:
        return bool(record.timestamp != clock.opened)
    return bool(record.timestamp > clock.ms + SLACK_MS)
