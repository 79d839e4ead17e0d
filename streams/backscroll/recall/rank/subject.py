"""The words that say what a question is about, and how a text matches them."""

import re
from itertools import pairwise
from typing import NamedTuple

from backscroll.language import stopwords
from backscroll.language.folding import fold
from backscroll.language.matching import QueryTerms, stem
from backscroll.language.questions import asks
from backscroll.language.terms import index_terms
from backscroll.recall.rank.loading import LoadedHit
from backscroll.recall.search.question import Question

# Words that frame a question, and that its answer seldom repeats.
_FRAMING = stopwords.word_set("""
    anyone anything call currently find get go got happen kind know like made make mention name need now
    recently remember remind said say someone something sort talk tell thing think told type use usually want
    went current new latest next main tiene llama tem
""")
_FRAMING_STEMS = frozenset(map(stem, _FRAMING))
_ROMANCE = stopwords.SPANISH | stopwords.PORTUGUESE | stopwords.FRENCH
_FOREIGN = _ROMANCE | stopwords.GERMAN
_ARTICLES = stopwords.word_set("the our my 's el la los las del o os as do da")
_BEFORE_A_PHRASE = _ARTICLES | stopwords.word_set("is are for")
_TOLD_OF = stopwords.word_set("for of")
_ASKED_OF = _TOLD_OF | stopwords.word_set("do does")
# These join the parts of one name: "puerto de pruebas".
_LINKS = stopwords.word_set("de del do da 的")

_HAN = "\u4e00-\u9fff"
_HAS_HAN = re.compile(f"[{_HAN}]")
_CHINESE_FUNCTION_WORD = re.compile("|".join(sorted(stopwords.CHINESE - _LINKS, key=len, reverse=True)))
_TOKEN = re.compile(rf"[{_HAN}]|[^\W{_HAN}]+|'s\b|[,.;:!?。]")
_PROPER_NAME = re.compile(r"(?<=[\w,] )(?![A-Z]+\b)[A-ZÀ-Þ]\w+")
_IDENTIFIER = re.compile(r"\b(?:[A-Za-z]+[-_]?\d|\d+[A-Za-z]+\d|\d{3})[\w.]*", re.ASCII)
_SHORTEST_ROOT = 3
_LONGEST_ENDING = 2
_LONG_STEM = 7
# A longer text may well answer in another sentence than the one that is compared.
_COMPARED_CHARACTERS = 200
# One that lacks more of the words than this is no near miss: it is put otherwise, or is far off.
_MOST_LACKING = 2


class Swaps(NamedTuple):
    """Where a text has another word for one that it lacks. The examples are for "the production port"."""

    sibling: bool = False
    """As in "The staging port is 80"."""
    other_subject: bool = False
    """As in "Staging runs on port 80"."""
    other_side: bool = False
    """As in "The production host is web1"."""


class Subject:
    """Its words are stems in English, characters in Chinese, and otherwise roots with any short ending."""

    def __init__(self, question: Question, query_terms: QueryTerms) -> None:
        text = question.undated
        tokens = _tokens(text)
        english = len(stopwords.ENGLISH.intersection(tokens))
        self.is_chinese = _HAS_HAN.search(text) is not None
        self.is_english = not self.is_chinese and (
            english >= len(_FOREIGN.intersection(tokens)) and (english > 0 or not asks(text))
        )
        self._function_words = stopwords.ENGLISH if self.is_english else _FOREIGN
        self._describes_after = not self.is_english and not _ROMANCE.isdisjoint(tokens)
        if self.is_english:
            framing = _FRAMING_STEMS.union(map(stem, question.framing))
            self.words = query_terms.found_in(text) - framing
        else:
            said = set(tokens) - question.framing - _FRAMING
            self.words = frozenset(self._word(token) for token in said if self._has_content(token))
        # The stemmer keeps "allergy" and "allergic" apart.
        self._long_roots = [
            (word, word[:-1]) for word in self.words if len(word) >= _LONG_STEM and word.isalpha()
        ]
        self._forms = {} if self.is_english else {word: _forms(word) for word in self.words}
        self.names = self.words.intersection(map(self._word, _names_in(text)))
        """Proper names and identifiers."""
        self.things = self.words.intersection(
            self._word(token) for before, token in pairwise(tokens) if before in _ARTICLES
        )
        """What it speaks of as known: "the plumber"."""
        # In English a pair may be a verb and its object, unless it stands where a noun phrase begins.
        opening = {stem(token) for before, token in pairwise(["the", *tokens]) if before in _BEFORE_A_PHRASE}
        self._compounds = [
            pair
            for pair in self._compounds_in(tokens)
            if self.words.issuperset(pair) and (pair[0] in opening or not self.is_english)
        ]
        self._described = self._compounds + [
            pair for pair in self._phrases_in(tokens, _ASKED_OF) if self.words.issuperset(pair)
        ]

    def held_by(self, hit: LoadedHit) -> frozenset[str]:
        if self.is_english:
            lowered = hit.text.lower()
            return self.words & hit.held | {word for word, root in self._long_roots if root in lowered}
        text = fold(f"{hit.fused.features.get('by', '')} {hit.text}")
        return frozenset(word for word, forms in self._forms.items() if forms.search(text))

    def swaps(self, text: str, held: frozenset[str]) -> Swaps:
        heads = {head for word, head in self._described if head in held and word not in held}
        owners = {word for word, head in self._compounds if word in held and head not in held}
        is_near = len(self.words - held) <= _MOST_LACKING
        if not ((heads or owners) and is_near) or len(text) > _COMPARED_CHARACTERS:
            return Swaps()
        tokens = _tokens(text)
        compounds = self._compounds_in(tokens)
        described = compounds + self._phrases_in(tokens, _TOLD_OF)
        first = next((token for token in tokens if token not in _ARTICLES), ".")
        return Swaps(
            sibling=any(head in heads and self._is_other(word) for word, head in described),
            other_subject=bool(heads) and self._has_content(first) and self._is_other(self._word(first)),
            other_side=any(word in owners and self._is_other(head) for word, head in compounds),
        )

    def _is_other(self, word: str) -> bool:
        """Not "prod" for "production", nor a word like "new", which names no one thing."""
        return word not in _FRAMING_STEMS and not any(
            word.startswith(asked) or asked.startswith(word) for asked in self.words
        )

    def _compounds_in(self, tokens: list[str]) -> list[tuple[str, str]]:
        """Content words that stand together, the one that describes the other first."""
        joined = [token for token in tokens if self.is_english or token not in _LINKS]
        return [
            (self._word(first), self._word(second))
            for first, second in pairwise(reversed(joined) if self._describes_after else joined)
            if self._has_content(first) and self._has_content(second)
        ]

    def _phrases_in(self, tokens: list[str], joints: frozenset[str]) -> list[tuple[str, str]]:
        """The same for "the port for staging"."""
        words = [token for token in tokens if token not in _ARTICLES] if self.is_english else []
        return [
            (stem(word), stem(head))
            for head, joint, word in zip(words, words[1:], words[2:], strict=False)
            if joint in joints and word.isalpha() and self._has_content(word) and self._has_content(head)
        ]

    def _has_content(self, token: str) -> bool:
        return token[0].isalnum() and token not in self._function_words and token not in _LINKS

    def _word(self, token: str) -> str:
        if self.is_english:
            return stem(token)
        return token[: max(_SHORTEST_ROOT, len(token) - _LONGEST_ENDING)] if token.isalpha() else token


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(_CHINESE_FUNCTION_WORD.sub(",", fold(text)))


def _forms(root: str) -> re.Pattern[str]:
    if _HAS_HAN.match(root):
        return re.compile(root)
    ending = rf"[a-z]{{0,{_LONGEST_ENDING + 1}}}" if root.isalpha() else ""
    return re.compile(rf"(?<![a-z0-9]){re.escape(root)}{ending}(?![a-z0-9])")


def _names_in(text: str) -> list[str]:
    # Where every word has a capital, a capital marks nothing.
    names = _PROPER_NAME.findall(text) if any(word.islower() for word in text.split()) else []
    return [term for name in [*names, *_IDENTIFIER.findall(text)] for term in index_terms(name).split()[:1]]
