"""A question made ready to search with: the speakers that it names, and its vector without names or dates."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from backscroll.inference.embedder import Embedder
from backscroll.language import stopwords
from backscroll.language.dates import find_dates
from backscroll.language.folding import fold
from backscroll.language.terms import index_terms
from backscroll.model.requests import Recall
from backscroll.store import tags
from backscroll.store.collection import Collection
from backscroll.store.interface import Search, Vectors, Where
from backscroll.store.rank_features import NAME_WORD
from backscroll.store.records import Span

_MOST_NAMES_TRIED = 32
_POSSESSIVE = re.compile(r"['’]s\b", re.IGNORECASE)
# Someone may be called "deploy" or "wifi", so a word without a capital must stand where a name would.
_BEFORE_A_NAME = stopwords.word_set("did does is was has had will would can and by from with about de do da")
_BEFORE_A_THING = stopwords.word_set("the an my our your this that")
_HAN = re.compile("[\u4e00-\u9fff]+")
_HAN_NAME_LENGTHS = (3, 2)

Name = tuple[str, ...]
"""Folded words."""


@dataclass(frozen=True)
class Question:
    """What retrieval can prepare without the analysis, and so beside it."""

    request: Recall
    vector: Vectors | None
    """None if it is to be searched by text alone."""
    speakers: tuple[Name, ...]
    """Those of the profile's speakers that it names, in its order."""
    undated: str
    """Its text without the dates in it."""
    framing: frozenset[str]
    """The terms that only name its speakers and dates, which have signals of their own."""

    def subject_terms(self, terms: Sequence[str]) -> Sequence[str]:
        return [term for term in terms if term not in self.framing] or terms


async def prepare(records: Collection, request: Recall, embedder: Embedder | None) -> Question:
    text = request.query
    for phrase in reversed(find_dates(text, request.reference_date or request.as_of or datetime.now(UTC))):
        text = text[: phrase.start] + text[phrase.end :]
    spans = await _speakers_named(records, text)
    names = [text[start:end] for start, end in spans]
    speakers = tuple(dict.fromkeys(tuple(fold(name).split()) for name in names))
    framing = _terms(request.query) - _terms(text) | _terms(" ".join(names))
    bare = _in_first_person(text, spans)
    wording = bare if _terms(bare) - stopwords.ENGLISH else request.query
    vector = await embedder.embed_query(wording) if embedder else None
    return Question(request, vector, speakers, text, framing)


def _terms(text: str) -> frozenset[str]:
    return frozenset(index_terms(text).split())


async def _speakers_named(records: Collection, text: str) -> list[Span]:
    words = {span: fold(text[slice(*span)]) for span in _possible_names(text)[:_MOST_NAMES_TRIED]}
    if not words:
        return []
    said = await records.scope.search(
        [Search(Where("message", [tags.speaker(w)]), 1) for w in words.values()]
    )
    spans: list[Span] = []
    for start, end in (span for span, hits in zip(words, said, strict=True) if hits):
        if spans and text[spans[-1][1] : start] == " ":
            spans[-1] = spans[-1][0], end
        elif not spans or start >= spans[-1][1]:
            spans.append((start, end))
    return spans


def _possible_names(text: str) -> list[Span]:
    spans: list[Span] = []
    previous = ""
    for match in NAME_WORD.finditer(text):
        word, (start, end) = fold(match[0]), match.span()
        capitalised = not match[0].islower()
        if _HAN.fullmatch(word):
            spans += [(at, at + n) for at in range(start, end) for n in _HAN_NAME_LENGTHS if at + n <= end]
        elif word in stopwords.ENGLISH:
            # "Will", but not at the start of a question.
            spans += [(start, end)] if capitalised and previous and word != "i" else []
        elif previous not in _BEFORE_A_THING and (
            capitalised
            or previous in _BEFORE_A_NAME
            or text.endswith("@", 0, start)
            or _POSSESSIVE.match(text, end)
        ):
            spans.append((start, end))
        previous = word
    return spans


def _in_first_person(text: str, names: list[Span]) -> str:
    """People seldom say their own names, so a name's vector finds only those who greet them."""
    rewritten = text
    for start, end in reversed(names):
        owns = _POSSESSIVE.match(text, end)
        rewritten = rewritten[:start] + ("my" if owns else "I") + rewritten[owns.end() if owns else end :]
    return rewritten
