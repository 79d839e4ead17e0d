"""Finds what was said later about the same thing, where nothing has been superseded."""

import re
from collections.abc import Sequence
from datetime import datetime

from backscroll.language.matching import QueryTerms
from backscroll.recall.retrieval import RankedHit
from backscroll.recall.search.analysis import Analysis
from backscroll.rules import changes
from backscroll.store.records import MemoryRecord, MessageRecord

# A longer text is about several things, and a later one seldom updates it as a whole.
LONGEST_CHARACTERS = 300

_FIRST_PERSON = re.compile(r"\b(?:i|my)\b|我(?!们)", re.IGNORECASE)
_ABOUT_THE_PAST = re.compile(
    r"\b(?:did|was(?= (?:the|our|my) )|were|before|previously|originally|used to)\b", re.IGNORECASE
)


def latest_update(
    best: RankedHit, evidence: Sequence[RankedHit], query: str, analysis: Analysis
) -> RankedHit | None:
    """The last word on what `best` says, if that is another candidate."""
    if analysis.dates or _ABOUT_THE_PAST.search(query):
        return None
    query_terms = QueryTerms(analysis.terms)
    line = [best]
    for item in sorted(filter(_may_update, evidence), key=_last_said):
        if _last_said(item) > _last_said(line[-1]) and any(_updates(item, old, query_terms) for old in line):
            line.append(item)
    return line[-1] if len(line) > 1 else None


def _last_said(item: RankedHit) -> tuple[datetime, str]:
    return max(source.timestamp for source in item.candidate.sources), item.record.position


def _may_update(item: RankedHit) -> bool:
    by_machine = isinstance(item.record, MessageRecord) and item.record.role != "user"
    return item.candidate.status == "current" and not by_machine


def _updates(later: RankedHit, earlier: RankedHit, query_terms: QueryTerms) -> bool:
    if max(len(item.candidate.content) for item in (later, earlier)) > LONGEST_CHARACTERS:
        return False
    if "named" in earlier.candidate.signals and "named" not in later.candidate.signals:
        return False
    author, earlier_author = (item.candidate.sources[0].author for item in (later, earlier))
    said = changes.assertions(earlier.candidate.content, earlier_author)
    old = max(said, key=lambda words: len(query_terms.found_in(words)), default="")
    if not old or (author != earlier_author and _FIRST_PERSON.search(old)):
        return False
    asked = query_terms.found_in(old)
    # The rules read "my wife is Dana" as a value. If "my wife is Italian" were one, they would have read it.
    judged = _has_topic(earlier) and not _has_topic(later)
    for new in changes.assertions(later.candidate.content, author):
        kept = asked & query_terms.found_in(new)
        is_alike, marked = changes.differs_in_value(new, old), changes.marks_change(new)
        on_subject = later.relevant and 2 * len(kept) >= len(asked) > 0
        if (
            changes.ends(new, old)
            or (is_alike and kept == asked and (marked or not judged))
            or (marked and on_subject and (is_alike or changes.gives_new_value(new, old)))
        ):
            return True
    return False


def _has_topic(item: RankedHit) -> bool:
    return isinstance(item.record, MemoryRecord) and item.record.topic is not None
