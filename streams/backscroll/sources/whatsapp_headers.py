"""The date and time that open a WhatsApp message, which follow the phone's language and its make."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from importlib.resources import files

from backscroll.model.errors import InvalidInput
from backscroll.model.wire import quote_value
from backscroll.sources.reader import DateOrder
from backscroll.sources.times import read_time

DIRECTION_MARKS = dict.fromkeys(map(ord, "\u200e\u200f\u202a\u202b\u202c\u2066\u2067\u2068\u2069\ufeff"))

_STAMP = r"(?=.{0,24}\d)(.{8,70}?)"
_FRAMES = {
    "ios": re.compile(rf"[\u200e\u200f\u202a\u202b\ufeff]*\[{_STAMP}\][\u200e\u200f\u202c]*\s"),
    "android": re.compile(rf"{_STAMP}\s[-–]\s"),
    "early ios": re.compile(rf"{_STAMP}:\s"),
}
_DATE = (
    r"(?P<date>\d{1,4}[./年년-] ?\d\d?[./月월-] ?\d{1,4}[.日일]?"
    r"|\d\d?\.? [A-Za-z]{3,9}\.?,? \d{4}|[A-Za-z]{3,9}\.? \d\d?, \d{4})"
)
_WORDS = r"[^\d:;|\"\[\]]{0,30}?"
_CLOCK = (
    rf"(?P<before>{_WORDS})(?<!\d)(?P<hour>\d\d?)(?:[:.]| ?h ?)(?P<minute>\d\d)"
    rf"(?:(?:[:.]| min )(?P<second>\d\d)(?P<fraction>[.,]\d{{1,9}})?(?: s\b)?)?(?P<after>{_WORDS})"
)
_LAYOUTS = {"date first": re.compile(_DATE + _CLOCK), "time first": re.compile(rf"{_CLOCK}[,،] ?{_DATE}")}
# Words for "at", "o'clock" and "year", which say nothing of the time.
_FILLERS = frozenset(["at", "à", "às", "um", "klo", "kl", "uhr", "h", "ч", "г", "р", "น"])


@dataclass(frozen=True)
class Header:
    frame: str
    layout: str
    length: int
    """How much of its line it takes."""
    written: str
    date: str
    hour: int | None
    """Out of 24. None if the words beside the time do not say which half of the day it is in."""
    after_hour: str

    @property
    def style(self) -> tuple[str, str]:
        return self.frame, self.layout

    def time(self, date: str, order: DateOrder) -> datetime:
        if self.hour is None:
            raise InvalidInput(f"the time of day in {quote_value(self.written)} is not understood")
        return read_time(f"{date} {self.hour}{self.after_hour}", order)


def find_header(line: str) -> Header | None:
    for frame, pattern in _FRAMES.items():
        if not (framed := pattern.match(line)):
            continue
        written = " ".join(framed[1].translate(DIRECTION_MARKS).replace("\u061c", "").split())
        for layout, stamp in _LAYOUTS.items():
            if parts := stamp.fullmatch(written):
                date = re.sub("[年년月월] ?", "/", parts["date"]).rstrip("日일")
                hour = _hour(int(parts["hour"]), f"{parts['before']} {parts['after']}")
                rest = f":{parts['minute']}:{parts['second'] or '00'}{parts['fraction'] or ''}"
                return Header(frame, layout, framed.end(), written, date, hour, rest)
    return None


def _hour(hour: int, beside: str) -> int | None:
    words = re.sub("[.,،]", " ", unicodedata.normalize("NFKC", beside).casefold()).split()
    plain = "".join(word for word in words if word not in _FILLERS)
    if not plain or hour > 12:
        return hour
    period = _day_periods().get("".join(words)) or _day_periods().get(plain)
    if not period:
        return None
    # Phones differ by an hour or two on where "evening" ends, so the nearer reading is taken.
    early, late = (
        min(min((h - each) % 24, (each - h) % 24) for each in period) for h in (hour % 12, hour % 12 + 12)
    )
    return None if early == late else hour % 12 + 12 * (late < early)


@cache
def _day_periods() -> dict[str, list[int]]:
    """The hours that "p.m.", "abends" or "凌晨" may stand for, in any language."""
    table = files("backscroll.sources").joinpath("day_periods.tsv").read_text("utf-8")
    rows = [line.split("\t") for line in table.splitlines() if not line.startswith("#")]
    return {name: list(map(int, hours.split())) for hours, *names in rows for name in names}
