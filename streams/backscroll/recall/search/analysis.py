"""What a question is about."""

import re
from dataclasses import dataclass
from datetime import date, datetime

from backscroll.language.dates import find_dates
from backscroll.language.folding import fold
from backscroll.language.terms import query_terms
from backscroll.rules.questions import question_topics

_MEASURES_TIME = re.compile(
    r"\b(?:how (?:long|old|many (?:days|weeks|months|years))|ago|earlier|cuanto (?:tiempo|hace)|hace cuanto"
    r"|quanto tempo|[cq]uant[oa]s (?:dias|semanas|meses|anos))\b|多久|多少天|几天|多长时间|先后"
)
_PLACES_IN_TIME = re.compile(
    r"\b(?:when|since|before|after|first|order|cuando|quando|antes|despues|depois|primei?ro)\b|什么时候|何时"
)


@dataclass(frozen=True)
class Analysis:
    topic_keys: tuple[str, ...] = ()
    """Best first."""
    terms: tuple[str, ...] = ()
    """Search terms: the question's own, and any synonyms."""
    hypothetical_answer: str = ""
    dates: tuple[tuple[date, date], ...] = ()
    """The first and last day of each period that it names."""
    about_time: bool = False
    """Whether its answer may turn on a date."""
    measures_time: bool = False
    """Whether it asks for a duration or an order, which takes date arithmetic."""


def analyse_lexically(question: str, today: datetime) -> Analysis:
    measures_time = _MEASURES_TIME.search(fold(question)) is not None
    return Analysis(
        topic_keys=tuple(question_topics(question)),
        terms=tuple(query_terms(question)),
        dates=tuple((phrase.first, phrase.last) for phrase in find_dates(question, today)),
        about_time=measures_time or _PLACES_IN_TIME.search(fold(question)) is not None,
        measures_time=measures_time,
    )
