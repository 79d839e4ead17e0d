"""How much a text reads like a report of the speaker's own doings, and not like small talk."""

import re

from backscroll.language.verbs import PAST_TENSE

_CHARACTERS = 400
_MARKS = (
    re.compile(r"\b(?:i|i'?m|i'?ve|my|we|our)\b", re.IGNORECASE),
    re.compile(rf"\b{PAST_TENSE}\b"),
    # A name or a number.
    re.compile(r"[a-z,] [A-Z][a-z]{2}|\d"),
)


def report_share(text: str) -> float:
    """From 0 to 1."""
    return sum(mark.search(text, endpos=_CHARACTERS) is not None for mark in _MARKS) / len(_MARKS)
