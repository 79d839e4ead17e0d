"""How a language describes its date phrases: words with values, and templates over them."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property

from backscroll.language.dates.periods import Period, Unit

PAST, UNCLEAR, FUTURE = -1, 0, 1
# No phrase, and no word that bears on it, lies further than this from its cue.
REACH = 80

_SLOT = re.compile(r"(?<!\?P)<([a-z]+)(2?)>")
_CLAUSE_BREAK = re.compile(r"[.!?;]\s|[\n。！？]|,? (?:but|pero|mas) |,? (?:and|so) (?=i\b|we\b|will\b)")
_DIGITS = {
    "count": r"\d{1,3}",
    "day": r"[0-3]?\d",
    "monthnumber": r"[01]?\d",
    "nth": r"[1-5](?:st|nd|rd|th)",
    "year": r"(?:1[5-9]|20)\d\d",
}
_LEADING_DIGITS = re.compile(r"\d+")
# A phrase that touches these is part of a path, a version, a call or an amount.
_OPENS = r"(?<![\w/\\$€£#@=_])(?<!\w[.:-])"
_CLOSES = r"(?![\w(%=\\])(?![.:/-]\w)(?!,\d{3}\b)"


def numbered(words: str, start: int = 1) -> dict[str, int]:
    """Number space-separated entries. `|` separates synonyms and `_` stands for a space."""
    entries = enumerate(words.split(), start)
    return {word.replace("_", " "): value for value, entry in entries for word in entry.split("|")}


@dataclass(frozen=True)
class Found:
    """A template's match, as a resolver sees it."""

    match: re.Match[str]
    language: "Language"
    # The same text with its accents, which tell tenses apart.
    accented: str
    said_at: datetime

    @property
    def today(self) -> date:
        return self.said_at.date()

    @property
    def unit(self) -> Unit:
        return Unit(self["unit"])

    def has(self, slot: str) -> bool:
        return slot in self.match.re.groupindex and self.match[slot] is not None

    def __getitem__(self, slot: str) -> int:
        word = self.match[slot]
        digits = _LEADING_DIGITS.match(word)
        return int(digits[0]) if digits else self.language.words[slot.rstrip("2")][word]

    @cached_property
    def tense(self) -> int:
        """Whether the clause around the phrase clearly looks back or ahead."""
        text, (start, end) = self.accented, self.match.span()
        before = _CLAUSE_BREAK.split(text[max(0, start - REACH) : start])[-1]
        clause = before + text[start:end] + _CLAUSE_BREAK.split(text[end : end + REACH])[0]
        past, future = re.search(self.language.past, clause), re.search(self.language.future, clause)
        return bool(future) - bool(past)


Resolver = Callable[[Found], Period | None]
Modifier = Callable[[Found, Period], Period | None]


@dataclass(frozen=True)
class Language:
    """Templates are regular expressions over lower-case unaccented text; `<slot>` takes a word of `words`."""

    words: Mapping[str, Mapping[str, int]]
    rules: Sequence[tuple[str, Resolver]]
    past: str
    future: str
    # Words that, just before a phrase, narrow or move it: "the first week of".
    modifiers: Sequence[tuple[str, Modifier]]
    # Words that, just before or after a phrase, give it a meaning that no rule here knows.
    not_after: str
    not_before: str
    # What joins two phrases into a range, as "opening words…joining words".
    ranges: str
    spaced: bool = True

    @cached_property
    def cues(self) -> frozenset[str]:
        """Words of which every phrase without a year holds at least one."""
        slots = ("named", "unit", "weekday", "month", "season")
        return frozenset(word.split()[-1] for slot in slots for word in self.words.get(slot, ()))

    @cached_property
    def rule_patterns(self) -> list[tuple[re.Pattern[str], Resolver]]:
        opens, closes = (_OPENS, _CLOSES) if self.spaced else (r"(?<![\d.])", "")
        return [(self._compile(f"{opens}(?:{rule}){closes}"), resolve) for rule, resolve in self.rules]

    @cached_property
    def modifier_patterns(self) -> list[tuple[re.Pattern[str], Modifier]]:
        return [(self._compile(rf"{_OPENS}(?:{rule}) \Z"), modify) for rule, modify in self.modifiers]

    def _compile(self, template: str) -> re.Pattern[str]:
        def group(slot: re.Match[str]) -> str:
            choices = _longest_first(self.words.get(slot[1], ()))
            if slot[1] in _DIGITS:
                choices.append(_DIGITS[slot[1]])
            return f"(?P<{slot[1]}{slot[2]}>{'|'.join(choices)})"

        return re.compile(_SLOT.sub(group, template))


def _longest_first(words: Iterable[str]) -> list[str]:
    return [re.escape(word) for word in sorted(words, key=len, reverse=True)]
