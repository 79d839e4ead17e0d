"""The answer with no model: the best evidence and its exchange, quoted with speakers and dates."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from backscroll.language.dates import find_dates
from backscroll.language.dates.periods import Period, label
from backscroll.model.requests import Recall, ResponseLength
from backscroll.recall.answer.arithmetic import from_today
from backscroll.recall.answer.excerpts import dated_text, shortened
from backscroll.recall.retrieval import RankedHit
from backscroll.recall.search.analysis import Analysis
from backscroll.store.records import MessageRecord

QUOTES: dict[ResponseLength, int] = {"short": 1, "medium": 3, "long": 3}
QUOTE_CHARACTERS: dict[ResponseLength, int] = {"short": 200, "medium": 400, "long": 1200}

_FROM_TODAY = re.compile(r"\bhow (?:long|many \w+)\b.*\b(?:ago|since|until|till)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Answer:
    text: str = ""
    citations: tuple[str, ...] = ()


def quote(request: Recall, analysis: Analysis, evidence: Sequence[RankedHit], today: datetime) -> Answer:
    chosen = _choose(evidence, QUOTES[request.response_length])
    lines = []
    for lead_up, item in _in_reading_order(chosen):
        said = item.candidate.sources[0].timestamp
        words = shortened(
            dated_text(item.candidate), analysis.terms, QUOTE_CHARACTERS[request.response_length]
        )
        lines.append(f"{lead_up}“{words}” ({_speaker(item)}, {said.date()})")
        if _FROM_TODAY.search(request.query) and (dates := find_dates(words, said)):
            period = Period(dates[0].first, dates[0].last)
            lines[-1] += f" {label(period)} is {from_today(period, today.date())}."
    return Answer("\n".join(lines), tuple(item.candidate.id for item in chosen))


def _choose(evidence: Sequence[RankedHit], most: int) -> list[RankedHit]:
    """The likeliest to hold the answer first."""
    usable = _distinct(
        [item for item in evidence if item.candidate.relevant and item.candidate.status == "current"]
    )
    telling = [item for item in usable if not item.verdict.only_asks]
    if not telling:
        return []
    latest = sorted((item for item in telling if item.verdict.updates), key=_last_said)[-1:]
    # That it is an update is a guess, so what it updates is quoted too, however short the answer.
    chosen = [*latest, telling[0]]
    others = [item for item in usable if all(item is not other for other in chosen)]
    return [*chosen, *others][: max(most, len(chosen))]


def _in_reading_order(chosen: Sequence[RankedHit]) -> Iterator[tuple[str, RankedHit]]:
    """Each with its lead-up. The latest update is first, and a question follows its reply."""
    updates = sorted((item for item in chosen if item.verdict.updates), key=_last_said, reverse=True)
    questions = {item.candidate.id: item for item in chosen if item.verdict.only_asks}
    for item in [
        *updates,
        *(item for item in chosen if not (item.verdict.updates or item.verdict.only_asks)),
    ]:
        yield "", item
        if asked := questions.pop(item.verdict.answers or "", None):
            yield "in reply to ", asked
    yield from (("", item) for item in questions.values())


def _last_said(item: RankedHit) -> tuple[datetime, str]:
    return max(source.timestamp for source in item.candidate.sources), item.record.position


def _speaker(item: RankedHit) -> str:
    role = item.record.role if isinstance(item.record, MessageRecord) else "user"
    author = item.candidate.sources[0].author
    if not author:
        return role
    return author if role == "user" else f"{author}, {role}"


def _distinct(items: Sequence[RankedHit]) -> list[RankedHit]:
    """A memory and the message that it came from say the same, so only the better of them is quoted."""
    kept: list[RankedHit] = []
    for item in items:
        sources = {source.id for source in item.candidate.sources}
        if not any(
            other.candidate.kind != item.candidate.kind and sources & {s.id for s in other.candidate.sources}
            for other in kept
        ):
            kept.append(item)
    return kept
