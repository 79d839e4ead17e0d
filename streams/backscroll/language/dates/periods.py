"""Calendar arithmetic. Weeks start on Monday."""

from calendar import monthrange
from datetime import date, timedelta
from enum import IntEnum
from typing import NamedTuple


class Unit(IntEnum):
    DAY = 0
    WEEKEND = 1
    WEEK = 2
    FORTNIGHT = 3
    MONTH = 4
    QUARTER = 5
    HALF_YEAR = 6
    YEAR = 7


class Period(NamedTuple):
    first: date
    last: date


_DAYS = {Unit.DAY: 1, Unit.WEEKEND: 7, Unit.WEEK: 7, Unit.FORTNIGHT: 14}
_MONTHS = {Unit.MONTH: 1, Unit.QUARTER: 3, Unit.HALF_YEAR: 6, Unit.YEAR: 12}


def one_day(day: date) -> Period:
    return Period(day, day)


def shift(day: date, unit: Unit, count: int) -> date:
    """Move `day` by whole units, stopping at the end of a shorter month."""
    if unit in _DAYS:
        return day + timedelta(_DAYS[unit] * count)
    year, month = divmod(day.year * 12 + day.month - 1 + _MONTHS[unit] * count, 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))


def lasting(first: date, unit: Unit, count: int) -> Period:
    return Period(first, shift(first, unit, count) - timedelta(1))


def containing(day: date, unit: Unit, offset: int = 0) -> Period:
    """Return the calendar unit that holds `day`, or the one `offset` units from it."""
    day = shift(day, unit, offset)
    if unit in _MONTHS:
        return lasting(date(day.year, day.month - (day.month - 1) % _MONTHS[unit], 1), unit, 1)
    if unit is Unit.WEEK:
        return lasting(weekday_of_week(day, 0), unit, 1)
    if unit is Unit.WEEKEND:
        return lasting(weekday_of_week(day, 5), Unit.DAY, 2)
    return one_day(day)


def weekday_of_week(day: date, weekday: int) -> date:
    return day + timedelta(weekday - day.weekday())


def adjacent_weekday(day: date, weekday: int, direction: int) -> date:
    """Return the nearest such weekday strictly after (+1) or before (-1) `day`."""
    return day + timedelta(direction * ((direction * (weekday - day.weekday())) % 7 or 7))


def days_apart(period: Period, day: date) -> int:
    return max((period.first - day).days, (day - period.last).days, 0)


def label(period: Period) -> str:
    """Write a period as briefly as ISO dates allow."""
    first, last = period
    if first == last:
        return first.isoformat()
    if first.day == 1 and last.year == first.year:
        if (first.month, last.month, last.day) == (1, 12, 31):
            return first.isoformat()[:4]
        if last.month == first.month and last.day == monthrange(last.year, last.month)[1]:
            return first.isoformat()[:7]
    return f"{first.isoformat()} to {last.isoformat()}"
