"""Texts that look like an answer, by their words or by their place, and are about something else."""

import re
from itertools import pairwise

from backscroll.language.folding import fold
from backscroll.language.matching import stem
from backscroll.language.sentences import sentence_spans
from backscroll.language.stopwords import ENGLISH, word_set
from backscroll.language.verbs import PAST_TENSE
from backscroll.rules import vocabulary as known
from backscroll.rules.screening import plain_words
from backscroll.rules.vocabulary import ADVERBS, CAPITAL, CLOCK, DAY, NOUNS, any_of, pattern

# A longer text may well answer in another sentence than the one that is judged.
LONGEST_CHARACTERS = 200

_WORD = re.compile(r"\w+(?:[-.]\w+)*|'s\b|[^\w\s]")
_OPENS_A_PHRASE = word_set("the our my 's is are . , : !")
_COPULAS = word_set("is are")
# These pick out no one thing among its siblings.
_UNSPECIFIC = ENGLISH | word_set("""
    new current latest next upcoming main default usual regular daily weekly monthly annual team company
    office shared official own whole full exact correct right
""")
_ATTRIBUTES = frozenset(map(stem, known.MEASURED | known.LOCATED | known.NAMED | {"password"}))
_ASKS_WHEN = pattern(r"(?:when|what (?:time|day|date))(?: is| are|'s)\b")
_ONLY_A_PLACE = pattern(
    rf"(?:the |our |my )?{NOUNS} (?:is|are|will be) {ADVERBS}(?:in|at)(?: the)?(?: {CAPITAL}\w*)+$"
)
_TIME = pattern(rf"\b(?:{DAY}|{CLOCK}|easter|christmas|spring|summer|autumn|winter)")

_VERB = rf"(?:is|are|was|were|has|have|will|{PAST_TENSE}|[a-z]{{3,}}s)"
_STATEMENT = pattern(
    rf"(?:(?:i|we) (?:(?:am|are|have|will) )?{ADVERBS}(?!(?:think|believe|guess|would|do|cannot)\b)\w+"
    rf"|(?P<subject>(?:(?:the|our|my) )?{NOUNS}) {ADVERBS}{_VERB}) (?P<rest>\S.*)"
)
_POINTS_BACK = pattern(
    r"\b" + any_of("it its they them their he him his she her that there one ones yes no yeah yep nope sure")
)
_ANY_STATEMENT_ANSWERS = pattern(
    r"\b(?:why|how(?! much| many)|happen\w*|wrong|caus\w+|status|news|your?(?! know| remember))\b"
)
_VALUE_ASKED_FOR = [
    (pattern(asks), pattern(value))
    for asks, value in (
        (r"\b(?:when|what (?:time|day|date))\b", rf"\b(?:{DAY}|{CLOCK})"),
        (r"\b(?:where|who|which)\b", rf"(?<=\w )(?!I\b|{DAY}){CAPITAL}\w*"),
        (r"\b(?:what|which|where|how)\b", r"\S*(?:\d|\w[./@]\w)\S*"),
    )
]
_ASKS_WHO = pattern(r"\bwho\b")
_WORDS_BESIDE_A_VALUE = 2


def is_about_a_sibling(question: str, text: str, lacking: frozenset[str]) -> bool:
    """Whether another word stands where the text lacks one: "staging port" for "production port"."""
    if not lacking or len(text) > LONGEST_CHARACTERS:
        return False
    said = _phrases(text)
    for first, second, is_whole in _phrases(question):
        if first in lacking and second not in lacking:
            rivals = [other for other, head, _ in said if head == second]
        elif second in lacking and first not in lacking and is_whole:
            rivals = [
                other for head, other, whole in said if head == first and whole and other in _ATTRIBUTES
            ]
        else:
            continue
        if rivals:
            return True
    return False


def _phrases(text: str) -> list[tuple[str, str, bool]]:
    """The stems of the pairs that open a noun phrase, and whether each is all that an "is" speaks of."""
    words = [".", *_WORD.findall(fold(text)), "."]
    found = []
    for at, pair in enumerate(pairwise(words[1:-1]), 1):
        specific = all(word[0].isalnum() and word not in _UNSPECIFIC for word in pair)
        if specific and words[at - 1] in _OPENS_A_PHRASE:
            closes = not words[at + 2][0].isalnum() and not _COPULAS.isdisjoint(words[max(at - 2, 0) : at])
            found.append((stem(pair[0]), stem(pair[1]), closes or words[at + 2] in _COPULAS))
    return found


def gives_a_place_for_a_time(question: str, text: str) -> bool:
    return bool(
        _ASKS_WHEN.match(question) and _ONLY_A_PLACE.match(plain_words(text)) and not _TIME.search(text)
    )


def changes_the_subject(question: str, reply: str) -> bool:
    """Whether the line after a question is a whole statement, which neither leans on it nor fits it."""
    spans = sentence_spans(reply[:LONGEST_CHARACTERS])
    if not spans or _ANY_STATEMENT_ANSWERS.search(question):
        return False
    words = plain_words(reply[slice(*spans[0])])
    statement = _STATEMENT.match(words)
    if not statement or _POINTS_BACK.search(reply[:LONGEST_CHARACTERS]):
        return False
    if _ASKS_WHO.search(question) and len((statement["subject"] or "").split()) <= 1:
        return False
    for asks, value in _VALUE_ASKED_FOR:
        rest, values = value.subn("", words)
        others = [word for word in rest.lower().split() if word not in ENGLISH]
        if asks.search(question) and values and len(others) <= _WORDS_BESIDE_A_VALUE:
            return False
    return True
