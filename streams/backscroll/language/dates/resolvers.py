"""What each kind of phrase means, in any language. `None` leaves a phrase unresolved."""

from collections.abc import Callable
from datetime import date, timedelta

from backscroll.language.dates.grammar import FUTURE, PAST, UNCLEAR, Found, Modifier, Resolver
from backscroll.language.dates.periods import (
    Period,
    Unit,
    adjacent_weekday,
    containing,
    days_apart,
    lasting,
    one_day,
    shift,
    weekday_of_week,
)

# "We booked 3 May", said in April, is next month whatever the verb's tense.
_DAYS_OVERRULING_TENSE = 60
# A date this near is taken even across New Year, and casts doubt on a tense that points the other way.
_DAYS_ACROSS_NEW_YEAR = 100
# Clocks this far east are mostly south of the equator, where the seasons are the other way round.
_SOUTHERN_OFFSET = timedelta(hours=9, minutes=30)
_FRIDAY, _SATURDAY, _SUNDAY = 4, 5, 6


def named_day(found: Found) -> Period:
    """Yesterday."""
    return containing(found.today, Unit.DAY, found["named"])


def calendar_unit(found: Found) -> Period | None:
    """Last month."""
    unit, offset = found.unit, found["rel"]
    if unit in (Unit.DAY, Unit.FORTNIGHT):
        return None
    if unit is Unit.WEEKEND and offset == 0 and found.tense == PAST and found.today.weekday() < _SATURDAY:
        offset = -1
    if unit is Unit.WEEKEND and offset == FUTURE and found.today.weekday() < _FRIDAY:
        return None  # The coming one to some, the one after to others.
    return containing(found.today, unit, offset)


def unit_twice_removed(found: Found) -> Period | None:
    """The week after next."""
    return None if found.unit is Unit.FORTNIGHT else containing(found.today, found.unit, found["twice"])


def rolling(found: Found) -> Period | None:
    """The past three weeks."""
    count = found["count"] if found.has("count") else 1
    unit, direction = found.unit, found["rel"]
    if abs(direction) != 1 or not count or unit is Unit.WEEKEND or (unit is Unit.DAY and count == 1):
        return None
    if unit is Unit.QUARTER:
        ends = [containing(found.today, unit, direction * offset) for offset in (1, count)]
        return Period(min(ends).first, max(ends).last)
    if direction == FUTURE:
        return lasting(found.today + timedelta(1), unit, count)
    return Period(shift(found.today, unit, -count), found.today)


def ago(found: Found) -> Period:
    """Two years ago: a year, since nobody means it to the day."""
    return _away(found, PAST)


def hence(found: Found) -> Period:
    """Two days from now."""
    return _away(found, FUTURE)


def hence_unless_past(found: Found) -> Period | None:
    """In two days, which in the past tense is how long something took."""
    return None if found.tense == PAST else hence(found)


def _away(found: Found, direction: int) -> Period:
    day = shift(found.today, found.unit, direction * found["count"])
    return one_day(day) if found.unit in (Unit.WEEK, Unit.FORTNIGHT) else containing(day, found.unit)


def relative_weekday(found: Found) -> Period | None:
    """Last Friday."""
    today, weekday, direction = found.today, found["weekday"], found["rel"]
    if direction == PAST:
        return one_day(adjacent_weekday(today, weekday, PAST))
    if direction == FUTURE:
        # Said early in the week, "next Friday" means this week's to some and next week's to others.
        disputed = weekday > today.weekday() + 1
        return None if disputed else weekday_in_week(found)
    if direction != 0:
        return None
    if weekday == today.weekday() or (found.tense == UNCLEAR and weekday > today.weekday()):
        return weekday_in_week(found)
    return weekday_by_tense(found)


def weekday_in_week(found: Found) -> Period:
    """Next week on Friday."""
    return one_day(weekday_of_week(shift(found.today, Unit.WEEK, found["rel"]), found["weekday"]))


def weekday_by_tense(found: Found) -> Period | None:
    """On Tuesday."""
    if found.tense == UNCLEAR or found["weekday"] == found.today.weekday():
        return None
    return one_day(adjacent_weekday(found.today, found["weekday"], found.tense))


def coming_weekday(found: Found) -> Period | None:
    """By Friday."""
    if found.tense == PAST or found["weekday"] == found.today.weekday():
        return None
    return one_day(adjacent_weekday(found.today, found["weekday"], FUTURE))


def day_of_month(found: Found) -> Period | None:
    """3 May, with or without a year."""
    month, day = _month(found), found["day"]
    return _in_year(found, lambda year: one_day(date(year, month, day)), _DAYS_OVERRULING_TENSE)


def days_of_month(found: Found) -> Period | None:
    """3 to 5 May."""
    month, first, last = _month(found), found["day"], found["day2"]
    if first >= last:
        return None
    return _in_year(
        found, lambda year: Period(date(year, month, first), date(year, month, last)), _DAYS_OVERRULING_TENSE
    )


def numeric_date(found: Found) -> Period | None:
    """25/12/2024, when only one order of day and month makes sense."""
    low, high = sorted((found["day"], found["day2"]))
    return one_day(date(found["year"], low, high)) if high > 12 or low == high else None


def month(found: Found) -> Period | None:
    """In May, with or without a year."""
    return _in_year(found, lambda year: lasting(date(year, _month(found), 1), Unit.MONTH, 1))


def months(found: Found) -> Period | None:
    """From May to September."""
    count = (found["month2"] - found["month"]) % 12 + 1
    ends_a_year_later = found.has("year") and found["month2"] < found["month"]
    return _in_year(
        found, lambda year: lasting(date(year - ends_a_year_later, found["month"], 1), Unit.MONTH, count)
    )


def quarter(found: Found) -> Period | None:
    """Q3 2023."""
    return lasting(date(found["year"], found["count"] * 3 - 2, 1), Unit.QUARTER, 1)


def season(found: Found) -> Period | None:
    """Last summer: three whole months, in the northern hemisphere."""
    first_month = found["season"] * 3
    spans_two_years = first_month == 12
    southern = (found.said_at.utcoffset() or timedelta()) >= _SOUTHERN_OFFSET
    if southern or (spans_two_years and found.has("year")):
        return None
    return _in_year(found, lambda year: lasting(date(year, first_month, 1), Unit.MONTH, 3))


def year(found: Found) -> Period | None:
    """In 2022."""
    last = found["year2"] if found.has("year2") else found["year"]
    return Period(date(found["year"], 1, 1), date(last, 12, 31)) if last >= found["year"] else None


def _month(found: Found) -> int:
    return found["month"] if found.has("month") else found["monthnumber"]


def _in_year(found: Found, occurrence: Callable[[int], Period], near: int = 0) -> Period | None:
    """Choose the year of something that comes round yearly."""
    today = found.today
    if found.has("year"):
        return occurrence(found["year"])
    if found.has("relyear"):
        return occurrence(today.year + found["relyear"])
    options = [occurrence(today.year + offset) for offset in (-2, -1, 0, 1)]
    direction = found["rel"] if found.has("rel") else UNCLEAR
    if direction == UNCLEAR:
        nearest = min(options, key=lambda period: days_apart(period, today))
        distance = days_apart(nearest, today)
        if distance <= near:
            return nearest
        direction = found.tense
        if direction == UNCLEAR:
            return nearest if nearest.first.year == today.year or distance <= _DAYS_ACROSS_NEW_YEAR else None
        against_tense = (nearest.first > today) != (direction == FUTURE)
        if near and against_tense and distance <= _DAYS_ACROSS_NEW_YEAR:
            return None
    if direction == PAST:
        return max(period for period in options if period.last < today)
    return min(period for period in options if period.first > today) if direction == FUTURE else None


def nth_part(found: Found, whole: Period) -> Period | None:
    """The first week of, the last three days of."""
    unit, nth = found.unit, found["nth"]
    count = found["count"] if found.has("count") else 1
    if unit is Unit.WEEKEND:
        if nth < 0:
            sunday = adjacent_weekday(whole.last + timedelta(1), _SUNDAY, PAST)
        else:
            sunday = shift(adjacent_weekday(whole.first, _SUNDAY, FUTURE), unit, nth - 1)
        part = containing(sunday, unit)
    elif nth < 0:
        part = Period(shift(whole.last + timedelta(1), unit, -count), whole.last)
    else:
        part = lasting(shift(whole.first, unit, (nth - 1) * count), unit, count)
    return part if whole.first <= part.first <= part.last <= whole.last else None


def weekday_within(found: Found, week: Period) -> Period | None:
    """Tuesday of (last week), or Tuesday before a date that it only repeats."""
    day = weekday_of_week(week.first, found["weekday"])
    return one_day(day) if week in (containing(day, Unit.WEEK), one_day(day)) else None


def day_within(found: Found, whole: Period) -> Period | None:
    """The 15th of (next month)."""
    is_month = whole == containing(whole.first, Unit.MONTH)
    return one_day(whole.first.replace(day=found["day"])) if is_month else None


def counted_from(found: Found, anchor: Period) -> Period | None:
    """Three days after."""
    if anchor.first != anchor.last or found.unit is Unit.WEEKEND:
        return None
    return one_day(shift(anchor.first, found.unit, found["count"] * found["side"]))


def unit_beside(found: Found, anchor: Period) -> Period | None:
    """The week before."""
    if anchor.first != anchor.last:
        return None
    day, unit, side = anchor.first, found.unit, found["side"]
    if unit is Unit.WEEKEND:
        return containing(adjacent_weekday(day, _SUNDAY if side == PAST else _SATURDAY, side), unit)
    return lasting(shift(day, unit, -1) if side == PAST else day + timedelta(1), unit, 1)


def weekday_beside(found: Found, anchor: Period) -> Period | None:
    """The Friday before."""
    day = adjacent_weekday(anchor.first, found["weekday"], found["side"])
    return one_day(day) if anchor.first == anchor.last else None


def narrowed(resolve: Resolver, modify: Modifier) -> Resolver:
    """Combine the two, for languages that put the part after the whole."""

    def resolve_part(found: Found) -> Period | None:
        whole = resolve(found)
        return whole and modify(found, whole)

    return resolve_part
