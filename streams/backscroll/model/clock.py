"""Times as they are stored: milliseconds, and fixed-width text that sorts in time order.

A stamp is the moment a write was accepted. On Kafka it is the record's `LogAppendTime` and offset, so that
records appended in one millisecond keep their order and a replayed record gets the stamp it had before.
A clock can be set back, and a stamp cannot: see `stamp_after`, and on Kafka `kafka/partition_clock.py`.
"""

import threading
import time
from datetime import UTC, datetime, timedelta, timezone

Stamp = str
STAMP_PATTERN = r"0[4-9a-f][0-9a-f]{28}"
"""For stamps from outside. None lies before 1970."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EPOCH_DAY = _EPOCH.toordinal()
DAY_MS = 24 * 3600 * 1000
AHEAD_MS = DAY_MS
"""How far a sender's time may lie ahead of ours. A local time that was taken for UTC is well within it."""
_MILLISECOND = timedelta(milliseconds=1)
# Lifts the year 1 above zero, so that times before 1970 sort too.
_BIAS = 1 << 46
_TIME_DIGITS = 13
_ITEM_DIGITS = 5

_lock = threading.Lock()
_last = ""


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def to_ms(moment: datetime) -> int:
    return (moment - _EPOCH) // _MILLISECOND


def from_ms(ms: int, utc_offset_minutes: int = 0) -> datetime:
    moment = _EPOCH + ms * _MILLISECOND
    return (
        moment.astimezone(timezone(timedelta(minutes=utc_offset_minutes))) if utc_offset_minutes else moment
    )


def day_of(ms: int, utc_offset_minutes: int) -> int:
    """The local date, as an ordinal."""
    return _EPOCH_DAY + (ms + utc_offset_minutes * 60_000) // DAY_MS


def offset_minutes(moment: datetime) -> int:
    offset = moment.utcoffset()
    return int(offset.total_seconds() / 60) if offset else 0


def sortable(ms: int) -> str:
    """Sorts before every stamp and position of that millisecond, and after those of earlier ones."""
    return f"{ms + _BIAS:x}".zfill(_TIME_DIGITS)


def stamp(ms: int, sequence: int) -> Stamp:
    return f"{sortable(ms)}{sequence:012x}{0:0{_ITEM_DIGITS}x}"


def stamp_now() -> Stamp:
    """A stamp from this machine's clock, later than every earlier one of this process."""
    global _last
    with _lock:
        _last = stamp_after(_last)
        return _last


def stamp_after(last: Stamp) -> Stamp:
    """A stamp from this machine's clock. While that is behind `last`, each write takes one millisecond."""
    ms, ns = divmod(time.time_ns(), 1_000_000)
    if (now := stamp(ms, ns)) > last:
        return now
    if stamp_ms(last) == ms:
        return stamp(ms, int(last[_TIME_DIGITS:-_ITEM_DIGITS], 16) + 1)
    return stamp(stamp_ms(last) + 1, 0)


def item_stamp(write: Stamp, index: int) -> Stamp:
    """The stamp of one message in a batch."""
    return write[:-_ITEM_DIGITS] + f"{index:x}".zfill(_ITEM_DIGITS)


def credible(ms: int, accepted: Stamp) -> int:
    """The time, or that of its acceptance if it lies far ahead, where it would outrank all that follows."""
    arrived = stamp_ms(accepted)
    return ms if ms <= arrived + AHEAD_MS else arrived


def stamp_ms(text: str) -> int:
    """The millisecond that a stamp or position opens with."""
    return int(text[:_TIME_DIGITS], 16) - _BIAS
