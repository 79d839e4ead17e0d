"""The answer with no model: the best evidence, quoted with its author and date."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from backscroll.language.dates import find_dates
from backscroll.language.dates.periods import Period, label
from backscroll.model.memory import Candidate
from backscroll.model.requests import Recall, ResponseLength
from backscroll.recall.answer.arithmetic import from_today
from backscroll.recall.answer.excerpts import dated_text, shortened
from backscroll.recall.answer.updates import latest_update
from backscroll.recall.retrieval import RankedHit
from backscroll.recall.search.analysis import Analysis

QUOTES: dict[ResponseLength, int] = {"short": 1, "medium": 1, "long": 3}
QUOTE_CHARACTERS: dict[ResponseLength, int] = {"short": 200, "medium": 600, "long": 1200}

_FROM_TODAY = re.compile(r"\bhow (?:long|many \w+)\b.*\b(?:ago|since|until|till)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Answer:
    text: str = ""
    citations: tuple[str, ...] = ()


def quote(request: Recall, analysis: Analysis, evidence: Sequence[RankedHit], today: datetime) -> Answer:
    usable = [item for item in evidence if item.relevant and item.candidate.status == "current"]
    best = _distinct([item.candidate for item in usable])[: QUOTES[request.response_length]]
    # That it is an update is a guess, so what it updates is quoted too.
    if usable and (update := latest_update(usable[0], evidence, request.query, analysis)):
        others = [candidate for candidate in best if candidate.id != update.candidate.id]
        best = [update.candidate, *others[: max(len(best) - 1, 1)]]
    lines = []
    for candidate in best:
        source = candidate.sources[0]
        words = shortened(dated_text(candidate), analysis.terms, QUOTE_CHARACTERS[request.response_length])
        said = ", ".join(filter(None, [source.author, source.timestamp.date().isoformat()]))
        lines.append(f"“{words}” ({said})")
        if _FROM_TODAY.search(request.query) and (dates := find_dates(words, source.timestamp)):
            period = Period(dates[0].first, dates[0].last)
            lines[-1] += f" {label(period)} is {from_today(period, today.date())}."
    return Answer("\n".join(lines), tuple(candidate.id for candidate in best))


def _distinct(candidates: Sequence[Candidate]) -> list[Candidate]:
    """A memory and the message that it came from say the same, so only the better of them is quoted."""
    kept: list[Candidate] = []
    for candidate in candidates:
        sources = {source.id for source in candidate.sources}
        if not any(
            other.kind != candidate.kind and sources & {s.id for s in other.sources} for other in kept
        ):
            kept.append(candidate)
    return kept
