"""Notes which other sessions' words a statement's labels hold, so that a filter can keep them from a reader.

The classifier is shown related memories from the whole profile, and is asked to reuse their topic keys.
"""

from collections.abc import Iterable

from backscroll.language import stopwords
from backscroll.language.matching import stem
from backscroll.language.terms import index_terms
from backscroll.language.topic_keys import untagged_topic
from backscroll.model.ids import session_key
from backscroll.pipeline.classify.labels import SHOWN_CHARACTERS, Known, origin
from backscroll.store.records import Statement


def with_lenders(statement: Statement, shown: Iterable[Known]) -> Statement:
    """A word is lent if the statement's content lacks it, and something that the classifier saw has it."""
    own = session_key(statement.latest.session_id)
    unexplained = _label_words(statement) - _said_words(statement)
    lenders: set[str] = set()
    # One source explains a word, and one in the same session hides it from nobody.
    for known in sorted(shown, key=lambda known: _sessions(known) != {own}):
        if unexplained and (lent := unexplained & (_said_words(known) | _label_words(known))):
            unexplained -= lent
            lenders |= _sessions(known)
    return statement.replace(lenders=tuple(sorted(lenders - {own})))


def _sessions(known: Known) -> set[str]:
    return {session_key(origin(known).session_id), *known.lenders}


def _said_words(known: Known) -> set[str]:
    return _words(known.content[:SHOWN_CHARACTERS], origin(known).author or "")


def _label_words(known: Known) -> set[str]:
    return _words(
        known.summary, untagged_topic(known.topic or "").replace("-", " ").replace(".", " "), *known.questions
    )


def _words(*texts: str) -> set[str]:
    return {
        stem(term) for text in texts for term in index_terms(text).split() if term not in stopwords.ENGLISH
    }
