"""What a question is about."""

from dataclasses import dataclass
from datetime import date, datetime

from backscroll.language.dates import find_dates
from backscroll.language.statements import question_topics
from backscroll.language.terms import query_terms


@dataclass(frozen=True)
class Analysis:
    topic_keys: tuple[str, ...] = ()
    """Best first."""
    terms: tuple[str, ...] = ()
    """Search terms: the question's own, and any synonyms."""
    hypothetical_answer: str = ""
    people: tuple[str, ...] = ()
    dates: tuple[tuple[date, date], ...] = ()
    """The first and last day of each period that it names."""


def analyse_lexically(question: str, today: datetime) -> Analysis:
    return Analysis(
        topic_keys=tuple(question_topics(question)),
        terms=tuple(query_terms(question)),
        dates=tuple((phrase.first, phrase.last) for phrase in find_dates(question, today)),
    )
