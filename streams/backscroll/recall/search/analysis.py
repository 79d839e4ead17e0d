"""What a question is about."""

import re
from dataclasses import dataclass
from datetime import date, datetime

from backscroll.language.dates import find_dates
from backscroll.language.folding import fold
from backscroll.language.terms import query_terms
from backscroll.rules.questions import question_topics

_ABOUT_TIME = re.compile(
    r"\b(?:when|how (?:long|old|many (?:days|weeks|months|years))|ago|since|before|after|first|earlier|order"
    r"|cuando|cuanto (?:tiempo|hace)|hace cuanto|quando|quanto tempo|antes|despues|depois|primei?ro"
    r"|[cq]uant[oa]s (?:dias|semanas|meses|anos))\b|什么时候|何时|多久|多少天|几天|多长时间|先后"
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
    """Whether its answer may need date arithmetic."""


def analyse_lexically(question: str, today: datetime) -> Analysis:
    return Analysis(
        topic_keys=tuple(question_topics(question)),
        terms=tuple(query_terms(question)),
        dates=tuple((phrase.first, phrase.last) for phrase in find_dates(question, today)),
        about_time=_ABOUT_TIME.search(fold(question)) is not None,
    )
