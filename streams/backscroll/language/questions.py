"""Whether a text asks something, and whether that is all it does."""

import re

QUESTION_MARKS = ("?", "？", "؟")

_LAST_MARK = re.compile(rf"[{''.join(QUESTION_MARKS)}][\W_]*\Z")
# Stored rank features come from these three, so a change to them is a change of format.
_ANY_MARK = re.compile(r"\?(?!\w)|？")
_ASKING_CHARACTERS = 300
_BARE_QUESTION = re.compile(r"(?:[^.!。！]{0,20}[.!。！])?(?:[^.!。！]|\.(?=\w)){1,100}[?？]\W{0,4}")

_SHORT_CLAUSE = re.compile(r"[^,;:，—–]{,81}")


def asks(text: str) -> bool:
    """Whether there is a question near its end."""
    return _ANY_MARK.search(text[-_ASKING_CHARACTERS:]) is not None


def ends_in_question(text: str) -> bool:
    return _LAST_MARK.search(text) is not None


def is_bare_question(text: str) -> bool:
    """One question, after at most a few words such as a greeting."""
    return _BARE_QUESTION.fullmatch(text) is not None


def only_asks(text: str) -> bool:
    """A bare question with no room for a statement, unlike "We moved to Porto, did you hear?"."""
    return _SHORT_CLAUSE.fullmatch(text) is not None and is_bare_question(text)
