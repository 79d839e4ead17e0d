"""Which of a question's terms a text holds, and the part of a long text that holds most."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from py_rust_stemmers import SnowballStemmer

from backscroll.language.folding import fold
from backscroll.language.sentences import passage_spans
from backscroll.language.terms import index_terms
from backscroll.model.limits import EXCERPT_BYTES

_STEMMER = SnowballStemmer("english")
# Four bytes to a character at most, so a passage always fits in an excerpt.
_PASSAGE_CHARACTERS = EXCERPT_BYTES // 4 - 2
_ELLIPSIS = "…"
# Looking for the start of a word is many times quicker than splitting a long text into terms.
_OPENING_LETTERS = 4
_LETTERS_ONLY = re.compile("[a-z]+")


@lru_cache(maxsize=1 << 15)
def stem(term: str) -> str:
    stemmed: str = _STEMMER.stem_word(term)
    return stemmed


def _opening(stemmed: str) -> str:
    """What every form of the word starts with: "hike" is in "hiking" and "tri" in "try" only so far."""
    if not _LETTERS_ONLY.fullmatch(stemmed):
        return stemmed[: _OPENING_LETTERS * 2]
    return (stemmed[:-1] if stemmed[-1] in "ei" and len(stemmed) > 1 else stemmed)[:_OPENING_LETTERS]


def _words_with(piece: str, text: str) -> Iterator[str]:
    end = 0
    while (at := text.find(piece, end)) >= 0:
        end = text.find(" ", at) + 1 or len(text)
        yield text[text.rfind(" ", 0, at) + 1 : end]


class QueryTerms:
    """The stems of a question's terms."""

    def __init__(self, terms: Iterable[str]) -> None:
        self.stems = frozenset(map(stem, terms))
        self._openings = {_opening(stemmed) for stemmed in self.stems}

    def found_in(self, text: str) -> frozenset[str]:
        folded = fold(text)
        present = [opening for opening in self._openings if opening in folded]
        words = " ".join({word for opening in present for word in _words_with(opening, folded)})
        return self.stems.intersection(map(stem, index_terms(words).split())) if present else frozenset()

    def excerpt(self, text: str) -> str:
        """All of a short text. Of a long one, the passage that matches best, and what fits after it."""
        if len(text) <= EXCERPT_BYTES and len(text.encode()) <= EXCERPT_BYTES:
            return text
        spans = passage_spans(text, _PASSAGE_CHARACTERS)
        passages = [fold(text[start:end]) for start, end in spans]
        merits = [0.0] * len(passages)
        for opening in self._openings:
            holders = [index for index, passage in enumerate(passages) if opening in passage]
            for index in holders:
                merits[index] += len(holders) ** -0.5
        start = spans[merits.index(max(merits))][0]
        rest = (_ELLIPSIS if start else "") + text[start : start + EXCERPT_BYTES].lstrip()
        if len(rest.encode()) <= EXCERPT_BYTES and start + EXCERPT_BYTES >= len(text):
            return rest
        return rest.encode()[: EXCERPT_BYTES - len(_ELLIPSIS.encode())].decode(errors="ignore") + _ELLIPSIS
