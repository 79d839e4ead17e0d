"""Dates and times as phones and spreadsheets write them."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from email.utils import parsedate_to_datetime

from backscroll.model.errors import InvalidInput
from backscroll.model.wire import parse_moment, quote_value
from backscroll.sources.reader import DateOrder, Note, Options, Problem

UTC_ASSUMED = Note("its times name no zone and were read as UTC; --timezone sets another")
BUDDHIST_YEARS = Note("its years were read as those of the Buddhist era")

NUMERIC_DATE = r"(?P<a>\d{1,4})[./-] ?(?P<b>\d{1,2})[./-] ?(?P<c>\d{1,4})\.?"
_MORNING = ("am", "vorm", "fm", "上午", "凌晨", "清晨", "早上", "午前", "오전", "ص")
_AFTERNOON = ("pm", "nachm", "em", "下午", "中午", "傍晚", "晚上", "午後", "오후", "م")
_HALF = "|".join([r"[ap]\.?\s?m", *_MORNING, *_AFTERNOON])
CLOCK = (
    rf"(?:(?P<before>{_HALF})\s?)?(?P<hour>\d{{1,2}})[:.](?P<minute>\d\d)"
    rf"(?:[:.](?P<second>\d\d)(?:[.,](?P<fraction>\d{{1,9}}))?)?(?:\s?(?P<after>{_HALF})\.?)?"
)
BETWEEN = r"[,،]?\s+(?:(?:at|à|às|um|klo|kl\.?)\s)?"

_MONTHS = ["january", "february", "march", "april", "may", "june", "july"]
_MONTHS += ["august", "september", "october", "november", "december"]
_ZONE = r"\s*(?P<utc>Z|UTC|GMT)?(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?"
_TIME = rf"(?:(?:{BETWEEN}|T){CLOCK}{_ZONE})?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+)?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_NUMERIC = re.compile(_WEEKDAY + NUMERIC_DATE + _TIME, re.IGNORECASE)
_NAMED = [
    re.compile(rf"{_WEEKDAY}{_DAY}[ .-]+(?P<month>[a-z]{{3,9}})[ .,-]+{_YEAR}{_TIME}", re.IGNORECASE),
    re.compile(rf"{_WEEKDAY}(?P<month>[a-z]{{3,9}})[ .]+{_DAY}[ ,]+{_YEAR}{_TIME}", re.IGNORECASE),
]
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
# The rule of POSIX for two-digit years.
_LAST_CENTURY_FROM = 69
# Thai devices count years from the Buddha. These are 2009, when WhatsApp began, to 2056.
_BUDDHIST_YEARS = range(2552, 2600)
_BUDDHIST_OFFSET = 543


def infer_date_order(dates: Iterable[tuple[int, str]], options: Options) -> DateOrder:
    """The one order of day and month that fits a file's dates, each given with its line.

    The option settles only what the file does not, since one run can hold files of both orders.
    """
    if options.date_order is DateOrder.YMD:
        return DateOrder.YMD
    proven: dict[DateOrder, int] = {}
    doubt: tuple[str, int] | None = None
    for line, text in dates:
        match = _NUMERIC.match(text.strip())
        if not match or len(match["a"]) > 2:
            continue
        readings = {order: day for order in (DateOrder.DMY, DateOrder.MDY) if (day := _date(match, order))}
        if len(readings) == 1:
            proven.setdefault(next(iter(readings)), line)
        elif not doubt and len(set(readings.values())) > 1:
            first, second = (f"{day.day} {day:%B}" for day in readings.values())
            doubt = f"{quote_value(text)} could be {first} or {second}", line
    if len(proven) == 1:
        return next(iter(proven))
    if proven:
        doubt = (
            f"day and month are in another order than on line {min(proven.values())}",
            max(proven.values()),
        )
    if doubt and not options.date_order:
        raise Problem(f"{doubt[0]}; pass --date-order dmy or --date-order mdy", doubt[1])
    return options.date_order or DateOrder.DMY


def read_time(text: str, order: DateOrder, field: str = "timestamp") -> datetime:
    """The time as written: naive if it names no zone."""
    text = " ".join(text.split())
    try:
        if match := _NUMERIC.fullmatch(text):
            if day := _date(match, order):
                return _at(day, match)
            raise ValueError
        for pattern in _NAMED:
            if match := pattern.fullmatch(text):
                month = [name.startswith(match["month"].lower()) for name in _MONTHS].index(True) + 1
                return _at(date(_year(match["year"]), month, int(match["day"])), match)
        if _ISO_DATE.match(text):
            return datetime.fromisoformat(text.upper())
        if "," in text and (moment := parsedate_to_datetime(text)).tzinfo:
            return moment
        return parse_moment(text)
    except ValueError:
        raise InvalidInput(f'"{field}" is not a date: {quote_value(text)}') from None


def in_common_era(text: str, order: DateOrder, *, two_digits: bool = False) -> str:
    """The date with a Buddhist year converted. With `two_digits`, so is the 68 that stands for 2568."""
    if not (match := _NUMERIC.match(text)):
        return text
    group = "a" if len(match["a"]) > 2 or order is DateOrder.YMD else "c"
    year = int(match[group]) + (2500 if two_digits and len(match[group]) == 2 else 0)
    if year not in _BUDDHIST_YEARS:
        return text
    return f"{text[: match.start(group)]}{year - _BUDDHIST_OFFSET}{text[match.end(group) :]}"


def in_zone(moment: datetime, zone: tzinfo | None) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=zone or UTC)


def localized(value: object, zone: tzinfo | None) -> object:
    """A JSON timestamp, put in `zone` unless it has one. A bad one is left for validation to report."""
    if zone is None:
        return value
    try:
        if isinstance(value, str) and _ISO_DATE.match(value.strip()):
            return in_zone(datetime.fromisoformat(value.strip().upper()), zone)
        return value if isinstance(value, datetime) else parse_moment(value).astimezone(zone)
    except ValueError:
        return value


def _year(digits: str) -> int:
    year = int(digits)
    return year if len(digits) > 2 else year + (1900 if year >= _LAST_CENTURY_FROM else 2000)


def _date(match: re.Match[str], order: DateOrder) -> date | None:
    fields = dict(
        zip(DateOrder.YMD if len(match["a"]) > 2 else order, match.group("a", "b", "c"), strict=True)
    )
    try:
        return date(_year(fields["y"]), int(fields["m"]), int(fields["d"]))
    except ValueError:
        return None


def _at(day: date, match: re.Match[str]) -> datetime:
    hour = int(match["hour"] or 0)
    if (half := match["before"] or match["after"]) and hour <= 12:
        hour = hour % 12 + (12 if re.sub(r"[.\s]", "", half.lower()) in _AFTERNOON else 0)
    zone = UTC if match["utc"] else None
    if match["sign"]:
        offset = timedelta(hours=int(match["hours"]), minutes=int(match["minutes"] or 0))
        zone = timezone(-offset if match["sign"] == "-" else offset)
    microsecond = int((match["fraction"] or "").ljust(6, "0")[:6])
    clock = time(hour, int(match["minute"] or 0), int(match["second"] or 0), microsecond, zone)
    return datetime.combine(day, clock)
