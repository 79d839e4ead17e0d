"""Whom a message may be addressed to. Only the names of those who speak nearby can tell for sure."""

import re
from functools import lru_cache

from backscroll.language import stopwords
from backscroll.language.folding import fold

MOST_ADDRESSEES = 4
_EDGE_CHARACTERS = 80
_LONGEST_NAME = 32

_SEPARATORS = re.compile(r"[\s:：,，、]+")
_NOT_IN_A_NAME = re.compile(r"[\W_]+")
_MENTION = re.compile(r"(?<![\w.])@([^\s:：,，、@]+)")
# "Ana:" or "Ana, Bo:", but not "https://" or "12:30".
_LEADING_NAMES = re.compile(r"\s*([^\s:：,]+(?:, ?[^\s:：,]+)*) ?(?::(?![/\d])|：)")


@lru_cache(maxsize=4096)
def call_name(name: str) -> str:
    """How others call someone: "Ana Silva", "@ana" and "ana_" are all "ana"."""
    first, *_ = _SEPARATORS.split(name.strip(), maxsplit=1)
    return _NOT_IN_A_NAME.sub("", fold(first))[:_LONGEST_NAME]


def addressees(text: str) -> tuple[list[str], bool]:
    """The call names that it may address, and whether they are marked as such by "@" or a colon.

    Unmarked, they are just its first and last words: "ana try this", "thanks bo".
    """
    leading = _LEADING_NAMES.match(text, endpos=_EDGE_CHARACTERS)
    words = [*(leading[1].split(",") if leading else ()), *(_MENTION.findall(text) if "@" in text else ())]
    if marked := _call_names(words):
        return marked, True
    edges = _call_names(_SEPARATORS.split(text[:_EDGE_CHARACTERS].strip(), maxsplit=2)[:1])
    edges += _call_names(_SEPARATORS.split(text[-_EDGE_CHARACTERS:])[-2:])[-1:]
    return [name for name in dict.fromkeys(edges) if name not in stopwords.ENGLISH], False


def _call_names(words: list[str]) -> list[str]:
    return list(dict.fromkeys(name for name in map(call_name, words) if len(name) > 1))[:MOST_ADDRESSEES]
