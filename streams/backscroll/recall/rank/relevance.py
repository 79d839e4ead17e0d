"""Whether evidence bears on the question closely enough to be quoted as its answer.

Ranks cannot tell, since something always comes first. Cosines and the question's own words can.
"""

import re
from collections.abc import Sequence
from statistics import median

from backscroll.language.matching import QueryTerms, stem
from backscroll.language.stopwords import word_set
from backscroll.language.terms import index_terms
from backscroll.recall.rank.loading import LoadedHit
from backscroll.recall.search.question import Question
from backscroll.rules import mismatch
from backscroll.rules.inflection import ForeignQuestion
from backscroll.rules.screening import is_tag_question
from backscroll.rules.synonyms import synonyms
from backscroll.store.records import MessageRecord

# The cosines are the default embedder's.
CLOSE = 0.62
"""The cosine, plus `PER_COVERAGE` times the share of the question's subject that the text holds."""
PER_COVERAGE = 0.4
PARAPHRASE = 0.4
"""Enough for a text that shares no word with the question, so that no mere word explains its cosine."""
STANDS_OUT = 0.2
"""How far above the other hits' cosines a paraphrase must be."""
RELATED = 0.25
"""Enough for a whole statement that follows the question."""

# Words that frame a question, and that its answer seldom repeats.
_FRAMING = frozenset(
    map(
        stem,
        word_set("""
            anyone anything call currently find get go got happen kind know like made make mention name need
            now recently remember remind said say someone something sort talk tell thing think told type use
            usually want went
        """),
    )
)
_PROPER_NAME = re.compile(r"(?<=[\w,] )[A-ZÀ-Þ]\w+")
_IDENTIFIER = re.compile(r"\b[A-Za-z]+[-_]?\d[\w.]*")


class Relevance:
    def __init__(self, question: Question, query_terms: QueryTerms, hits: Sequence[LoadedHit]) -> None:
        self._text = question.undated
        self._foreign = ForeignQuestion(question.undated)
        self._asked = query_terms.stems
        self._subject = query_terms.found_in(question.undated).difference(
            _FRAMING, map(stem, question.framing)
        )
        self._names = self._subject & _names_in(question.undated)
        self._synonyms = {
            word: QueryTerms(others) for word in self._subject - self._names if (others := synonyms(word))
        }
        self._by_id = {hit.fused.id: hit for hit in hits}
        self._superseded = [hit for hit in hits if hit.status == "superseded"]
        self._unheard_of = bool(self._names.difference(*(hit.held for hit in hits)))
        self._background = median([hit.cosine for hit in hits] or [0])

    def __call__(self, hit: LoadedHit) -> bool:
        if "topic" in hit.fused.strengths:
            return True
        features, signals = hit.fused.features, hit.fused.signals
        if features.get("bare") or signals.get("named") == 0 or is_tag_question(hit.text):
            return False
        if self._foreign.is_answered_by(hit.text, features.get("by", "")):
            return True
        if self._unheard_of:
            return False
        # "We switched to Drone" answers whatever the statement that it replaced would have.
        replaced = (old for old in self._superseded if old.chains & hit.chains)
        if self._is_on_subject(hit) or any(map(self._is_on_subject, replaced)):
            return True
        asked = self._by_id.get(features["follows"][0]) if signals.get("answer") else None
        return asked is not None and self._is_on_subject(asked) and self._replies(hit, asked)

    def _replies(self, hit: LoadedHit, asked: LoadedHit) -> bool:
        if self._is_beside_the_point(hit, self._held(hit)):
            return False
        in_thread = isinstance(hit.record, MessageRecord) and hit.record.thread_id is not None
        if in_thread or hit.cosine >= RELATED or self._subject & hit.held:
            return True
        return not mismatch.changes_the_subject(asked.text, hit.text)

    def _held(self, hit: LoadedHit) -> frozenset[str]:
        """The question's stems that it holds, or has a synonym of."""
        if not self._subject & hit.held:
            return hit.held
        return hit.held.union(word for word, others in self._synonyms.items() if others.found_in(hit.text))

    def _is_beside_the_point(self, hit: LoadedHit, held: frozenset[str]) -> bool:
        return mismatch.is_about_a_sibling(
            self._text, hit.text, self._subject - held
        ) or mismatch.gives_a_place_for_a_time(self._text, hit.text)

    def _is_on_subject(self, hit: LoadedHit) -> bool:
        if not self._subject:
            signals = hit.fused.signals
            return bool(signals.get("date", signals.get("named"))) or hit.held >= self._asked > frozenset()
        if self._names and not self._names & hit.held:
            return False
        # Sharing a name is no sign of sharing what is asked about it.
        asked = self._subject - self._names or self._subject
        held = self._held(hit)
        coverage = len(asked & held) / len(asked)
        if coverage == 1 or hit.cosine + PER_COVERAGE * coverage >= CLOSE:
            return not self._is_beside_the_point(hit, held)
        shares_words = self._subject & hit.held
        return not shares_words and hit.cosine >= max(PARAPHRASE, self._background + STANDS_OUT)


def _names_in(text: str) -> set[str]:
    """The stems of its identifiers and proper names."""
    # Where every word has a capital, a capital marks nothing.
    names = _PROPER_NAME.findall(text) if any(word.islower() for word in text.split()) else []
    return {
        stem(term) for name in [*names, *_IDENTIFIER.findall(text)] for term in index_terms(name).split()[:1]
    }
