"""Statements that give a single-valued attribute its value, and so may replace an older one.

The attribute must be known to hold one value, and the words must look like a value of that kind:
"our database is Postgres" qualifies, "our database is slow" and "our database is 40 GB" do not.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from backscroll.language.statements import vocabulary as known
from backscroll.language.statements.keys import SHARED, Speaker, key_words, topic_key
from backscroll.language.statements.vocabulary import (
    ADVERBS,
    CAPITAL,
    CLOCK,
    DAY,
    NAME,
    NOUNS,
    any_of,
    pattern,
)


class Setting(NamedTuple):
    topic: str
    value: str


THING = rf"(?:(?P<owner>my|our|the|{NAME}'s) )?(?P<thing>{NOUNS})(?: (?:for|of|on|in) (?:the |our )?(?P<of>{NOUNS}))?"
_PERSON = rf"(?P<person>i|{NAME}|(?:my|our) {NOUNS}) (?:(?:am|is|have|has) )?{ADVERBS}"
_CHANGED = any_of("""
    moved changed switched migrated bumped raised lowered increased reduced cut pushed postponed rescheduled
    extended updated upgraded downgraded renamed relocated shifted set delayed
""")
_FROM_TO = r"(?: (?:back|over|up|down|out|forward))?(?: from (?P<old>.{1,40}?))? to (?P<value>.+)"
_HAPPENS = any_of("is are will_be happens? takes?_place runs? starts? goes_out go_out")
_STATES = [
    pattern(
        rf"{THING} (?:(?:has|have) been |(?:has|have|is|are|was|were|got) )?{ADVERBS}{_CHANGED}{_FROM_TO}"
    ),
    pattern(rf"(?:(?:we|i|{NAME}) (?:have |has )?{ADVERBS})?{_CHANGED} {THING}{_FROM_TO}"),
    pattern(
        rf"we (?:are )?{ADVERBS}(?:use|using) (?P<value>.{{1,40}}?) (?:as|for) (?=our|the){THING}(?: now)?$"
    ),
    pattern(rf"i (?:am )?{ADVERBS}(?:use|using) (?P<value>.{{1,40}}?) as (?=my){THING}(?: now)?$"),
    pattern(rf"{THING} {ADVERBS}{_HAPPENS} {ADVERBS}(?P<value>.+)"),
    pattern(rf"(?P<value>{NAME}|\w+) is {ADVERBS}(?=my|our|the){THING}(?: now)?$"),
]
_LISTENS = pattern(
    rf"{THING} {ADVERBS}(?:is|runs|listens|is running|is listening) {ADVERBS}on port (?P<value>\d+)"
)
_HABIT = pattern(rf"we {ADVERBS}(?P<thing>deploy|release|ship|meet|launch) (?P<value>.+)")
_AGE = pattern(rf"{_PERSON}(?P<value>\d\d?) years old")
_SWITCHED = pattern(rf"(?P<person>i|we) (?:have )?{ADVERBS}(?:switched|migrated|moved){_FROM_TO}")
_PERSONAL = [
    (attribute, pattern(f"{_PERSON}{verb} (?P<value>.+)"))
    for attribute, verb in (
        (
            "location",
            r"(?:(?:lives?|living|based|resides?) in|(?:moved|relocated)(?: back| from .{1,30}?)? to)",
        ),
        (
            "employer",
            r"(?:(?:works?|(?:started )?working) (?:at|for)|(?:got|started|took) a (?:new )?job at)",
        ),
        ("employer", r"(?:works?|working) as an? [\w -]{1,40}? (?:at|for)"),
        ("job", r"(?:works?|working) as an?"),
    )
]

_VALUE_END = pattern(
    r"[,;:!] |\. | \(| [-–—] | [^\w\s$€£#`\"'“~/@&+-]|(?<=\w) "
    + any_of("""
        now nowadays these_days because since but which who where when so as not instead rather from_now
        going_forward starting again though too by_the_way btw with last this today yesterday recently currently
    """)
    + rf"|(?<=\w) (?:and|in|on|at|for|after|to|a|two|three) (?!{CAPITAL}|\d|the {CAPITAL})"
)
_NAME_END = pattern(rf" (?:in|on|at|for) (?:\d|{DAY})| \d+ \w+ ago")
_SCOPED = pattern(r"\b(?:too|as well|also|sometimes|temporarily|part[- ]time|(?:just|only) (?:for|this))\b")
_NOT_A_VALUE = pattern(
    any_of("""
        not no never it this that these those them you your there here what when how why because like in on at
        to of for with from up down out off over back very too so quite pretty still always also a_bit one_of
        broken slow fast buggy gone dead busy sick late wrong missing getting being going acting crashing
        expensive cheap free open hard easy great good bad fine awesome amazing home night work fear hope
        myself my his her their our me him us different unavailable unknown tbd old new
    """)
    + r"|(?-i:[a-z]{2,}[^e\W]ed)\b"
)
_AMOUNT = pattern(r"(?:about |around |approximately )?(?:[$€£¥~+]|v|[a-z]{1,5}[-_ ]?(?<![a-z] ))?\d")
_IDENTIFIER = pattern(r"[`#/~@]|\S*\w[./@_:-]+\w|\d+ \w|localhost")
_PROPER = pattern(rf"(?:the |an? )?[`\"“]?{CAPITAL}(?!\w*'s )|`")
_DAY_VALUE = pattern(
    rf"(?:(?:due|scheduled for|set for|planned for) )?(?:(?:on|in|by) )?(?:every )?(?={DAY})"
)
_TIME_VALUE = pattern(rf"(?:at )?(?={CLOCK})|at (?=\d\d?$)")
_PLACE_VALUE = pattern(r"(?:located |based )?(?:in|at) ")
_FAVOURITE = frozenset({"favourite", "preferred"})
_VAGUE = frozenset({"part", "thing", "one", "memory", "moment"})
_CURRENT = frozenset({"new", "current"})
# "The port" of a conversation is one port; "the name" or "the size" could be anything's.
_CLEAR_ALONE = frozenset({"deadline", "budget", "port", "database", "ceo", "cto", "cfo"})
_SYNONYMS = {
    "date": "day",
    "db": "database",
    "boss": "manager",
    "deployment": "deploy",
    "preferred": "favourite",
}


def read_setting(words: str, speaker: Speaker) -> Setting | None:
    """Return the attribute that a clause sets and its value, if it plainly sets one."""
    if _SCOPED.search(words):
        return None
    for attribute, form in _PERSONAL:
        if (match := form.match(words)) and (value := _personal_value(attribute, match["value"], words)):
            return Setting(person_topic(match["person"], attribute, speaker), value)
    if match := _AGE.match(words):
        return Setting(person_topic(match["person"], "age", speaker), match["value"])
    if match := _LISTENS.match(words):
        return Setting(thing_topic(match, speaker, "port"), match["value"])
    for form in (*_STATES, _HABIT):
        if (match := form.match(words)) and (setting := _thing_setting(match, speaker)):
            return setting
    return _product_switch(words, speaker)


def person_topic(person: str, attribute: str, speaker: Speaker) -> str:
    first, _, relation = person.partition(" ")
    if first.lower() in ("i", "my"):
        return speaker.topic(f"{_joined(relation)}.{attribute}")
    subject = SHARED if person.lower() == "we" else _joined(relation if first.lower() == "our" else person)
    if subject == speaker.subject:
        return speaker.topic(attribute)
    return topic_key(f"{subject}.{attribute}")


def thing_topic(match: re.Match[str], speaker: Speaker, attribute: str | None = None) -> str:
    """Key a match of `THING`. "The staging port", "our staging port" and "the port for staging" agree."""
    owner = (match.groupdict().get("owner") or "the").lower()
    words = [*_thing_words(match), *filter(None, [attribute])]
    if owner not in ("the", "our"):
        person = "i" if owner == "my" else owner.removesuffix("'s")
        return person_topic(person, "-".join(words), speaker)
    return topic_key(f"{'-'.join(words[:-1]) or SHARED}.{words[-1]}") if words else SHARED


def _thing_words(match: re.Match[str]) -> list[str]:
    thing, of = key_words(match["thing"]), key_words(match.groupdict().get("of") or "")
    words = thing + of if _FAVOURITE.intersection(thing) else of + thing
    words = [_SYNONYMS.get(word, word) for word in words]
    # "Our new database" is the database, but "the new office" stands beside the old one.
    return [word for word in words if word not in _CURRENT or words[-1] in known.OCCASIONS | known.PLACES]


def _joined(text: str) -> str:
    return "-".join(key_words(text))


def _thing_setting(match: re.Match[str], speaker: Speaker) -> Setting | None:
    words, rest = _thing_words(match), match["value"]
    if not words:
        return None
    head, owner = words[-1], (match.groupdict().get("owner") or "the").lower()
    if head == "call" and words[-2:] != ["on", "call"]:
        return None
    if len(words) == 1 and owner == "the" and head in _ATTRIBUTES and head not in _CLEAR_ALONE:
        return None
    if "favourite" in words:
        value = _trimmed(rest)
        is_value = head not in _VAGUE and head != "favourite" and not _NOT_A_VALUE.match(value)
        return Setting(thing_topic(match, speaker), value) if is_value else None
    for heads, looks_right in _VALUE_TESTS:
        if head in heads and looks_right(value := _trimmed(rest)):
            return Setting(thing_topic(match, speaker), value)
    return _when_or_where(match, speaker, words)


def _when_or_where(match: re.Match[str], speaker: Speaker, words: list[str]) -> Setting | None:
    head, rest = words[-1], match["value"]
    if (len(words) == 1 and head in known.OCCASIONS) or head in _ATTRIBUTES:
        return None
    for attribute, opening in (("day", _DAY_VALUE), ("time", _TIME_VALUE)):
        if found := opening.match(rest):
            implied = head == attribute or head in known.DATED
            return Setting(
                thing_topic(match, speaker, None if implied else attribute), _when(rest[found.end() :])
            )
    place = _PLACE_VALUE.match(rest)
    if head in known.PLACES and (place or "old" in match.re.groupindex):
        value = _trimmed(rest[place.end() if place else 0 :])
        if _is_name(value, match.string):
            return Setting(thing_topic(match, speaker, "location"), value)
    return None


def _product_switch(words: str, speaker: Speaker) -> Setting | None:
    if match := _SWITCHED.match(words):
        value = _VALUE_END.split(match["value"])[0]
        for attribute, names in known.PRODUCTS.items():
            named = {value.lower(), (match["old"] or value).lower()}
            if named <= names and " for " not in match["value"]:
                return Setting(person_topic(match["person"], attribute, speaker), value)
    return None


def _personal_value(attribute: str, rest: str, words: str) -> str | None:
    value = _NAME_END.split(_trimmed(rest))[0]
    if attribute == "job":
        return value
    if attribute == "location" and value.lower().partition(" ")[0] in known.PRODUCT_NAMES:
        return None
    return value if _is_name(value, words) and not re.match(DAY, value.lower()) else None


def _is_name(value: str, words: str) -> bool:
    """Somebody who types no capitals at all gets the benefit of the doubt for one or two words."""
    if _PROPER.match(value):
        return not value.startswith(("a ", "an "))
    uncapitalised = words[1:].islower() and not words[0].isupper() and " to " not in words
    return (
        uncapitalised
        and bool(re.fullmatch(r"(?!an? |the )\w+(?: \w+)?", value))
        and not _NOT_A_VALUE.match(value)
    )


def _trimmed(rest: str) -> str:
    return _VALUE_END.split(rest, maxsplit=1)[0]


def _when(rest: str) -> str:
    return _trimmed(re.sub(r", (?=\d|[A-Z][a-z]+ \d)", " ", rest))


def _is_product_or_name(value: str) -> bool:
    return (bool(_PROPER.match(value)) and not _NOT_A_VALUE.match(value)) or value in known.PRODUCT_NAMES


_VALUE_TESTS: list[tuple[frozenset[str], Callable[[str], object]]] = [
    (known.MEASURED, _AMOUNT.match),
    (known.LOCATED, _IDENTIFIER.match),
    (known.NAMED, _is_product_or_name),
]
_ATTRIBUTES = known.MEASURED | known.LOCATED | known.NAMED
