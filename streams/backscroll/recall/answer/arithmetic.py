"""Date arithmetic, which models get wrong: the order of dates, the gaps between them, and how long ago."""

from collections.abc import Collection, Sequence
from datetime import date, datetime
from itertools import combinations
from textwrap import shorten
from typing import NamedTuple

from backscroll.inference.prompt import quoted
from backscroll.language.dates.periods import Period, Unit, label, one_day, shift
from backscroll.language.matching import QueryTerms
from backscroll.language.sentences import sentence_spans
from backscroll.pipeline.extract.values import periods

DATES = 6
PAIRS = 8
LABEL_CHARACTERS = 90

_WEEKS_UP_TO_DAYS = 200
# Rounding a shorter gap to weeks or months would mislead.
_ROUGH_FROM_DAYS = 7
_MONTH_DAYS = 31


class Dated(NamedTuple):
    number: int
    """Its place in the evidence."""
    text: str
    said: datetime


def date_facts(texts: Sequence[Dated], terms: Collection[str], today: date) -> list[str]:
    """From texts, best first: their dates in order, each with what it is the date of, and then the gaps."""
    query_terms = QueryTerms(terms)
    relevance: dict[Period, float] = {}
    meanings: dict[Period, str] = {}
    for rank, (number, text, said) in enumerate(texts, 1):
        for start, end in sentence_spans(text):
            sentence = text[start:end]
            named = [end for _, period in periods(sentence, said) for end in _ends(period)]
            # A sentence that names its date is surer of it than one that was merely said on a day.
            score = len(query_terms.found_in(sentence)) + bool(named) + rank**-0.5
            for period in named or [one_day(said.date())]:
                if score > relevance.get(period, 0):
                    relevance[period] = score
                    words = quoted(shorten(sentence, LABEL_CHARACTERS, placeholder="…"))
                    meanings[period] = f"{'named in' if named else 'the day of'} line {number}, {words}"
    chosen = sorted(sorted(relevance, key=lambda period: -relevance[period])[:DATES])
    facts = [f"{label(period)} is {from_today(period, today)}: {meanings[period]}" for period in chosen]
    # The list is cut short, so the pairs that the question is most about come first.
    pairs = sorted(combinations(chosen, 2), key=lambda pair: -sum(relevance[period] for period in pair))
    gaps = [
        f"Between {label(earlier)} and {label(later)}: {_between(earlier, later)}"
        for earlier, later in pairs
        if earlier.last < later.first
    ]
    return facts + gaps[:PAIRS]


def from_today(period: Period, today: date) -> str:
    if period.last < today:
        return f"{_between(period, one_day(today))} ago"
    if today < period.first:
        return f"{_between(one_day(today), period)} from today"
    return "today" if period.first == period.last else "under way today"


def duration(start: date, end: date) -> str:
    """In days, and in whichever larger units suit it."""
    days = (end - start).days
    months = (end.year - start.year) * 12 + end.month - start.month
    months -= shift(start, Unit.MONTH, months) > end
    others = []
    if 7 <= days <= _WEEKS_UP_TO_DAYS:
        others.append(_counts(week=days // 7, day=days % 7))
    if months:
        rest = (end - shift(start, Unit.MONTH, months)).days
        others.append(_counts(year=months // 12, month=months % 12, day=rest))
    return _counts(day=days) + (f" ({', or '.join(others)})" if others else "")


def _ends(period: Period) -> list[Period]:
    """A week, month or year is a vague date. Any other stretch, a sprint say, starts and ends on a day."""
    is_vague = " " not in label(period) or (period.last - period.first).days < 7
    return [period] if is_vague else [one_day(period.first), one_day(period.last)]


def _between(earlier: Period, later: Period) -> str:
    """A period that is longer than a day counts from its middle, and only roughly."""
    if earlier.first == earlier.last and later.first == later.last:
        return duration(earlier.first, later.first)
    least, most = (later.first - earlier.last).days, (later.last - earlier.first).days
    if least < _ROUGH_FROM_DAYS and most - least <= _MONTH_DAYS:
        return f"{least} to {most} days"
    days = (_middle(later) - _middle(earlier)).days
    vagueness = max((period.last - period.first).days for period in (earlier, later))
    if vagueness > _WEEKS_UP_TO_DAYS:
        return f"about {_counts(year=max(later.first.year - earlier.first.year, 1))}"
    if vagueness > 14 or days > _WEEKS_UP_TO_DAYS:
        return f"about {_counts(month=max(round(days / 30.44), 1))}"
    return f"about {_counts(week=max(round(days / 7), 1))}"


def _middle(period: Period) -> date:
    return period.first + (period.last - period.first) / 2


def _counts(**units: int) -> str:
    return (
        " ".join(f"{count} {unit}{'s' * (count != 1)}" for unit, count in units.items() if count) or "0 days"
    )
