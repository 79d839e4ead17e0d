"""Statements that give a single-valued attribute its value, and so may replace an older one."""

import re
from typing import NamedTuple

from backscroll.language.topic_keys import SHARED, Speaker, key_words, topic_key
from backscroll.rules import values
from backscroll.rules import vocabulary as known
from backscroll.rules.vocabulary import ADVERBS, DAY, NAME, NOUNS, PERSON, any_of, pattern


class AttributeValue(NamedTuple):
    topic: str
    value: str


THING = (
    rf"(?:(?P<owner>my|our|the|{NAME}'s) )?(?P<thing>{NOUNS})"
    rf"(?: (?:for|of|on|in) (?:the |our )?(?P<of>{NOUNS}))?"
)
_ONLY_RELATION = any_of("wife husband partner girlfriend boyfriend mother father mum mom dad")
_PERSON = rf"(?P<person>i|{NAME}|my {_ONLY_RELATION}) (?:(?:am|is|have|has) )?{ADVERBS}"
_CHANGED = any_of("""
    moved changed switched migrated bumped raised lowered increased reduced cut pushed postponed rescheduled
    extended updated upgraded downgraded renamed relocated shifted set delayed
""")
_FROM_TO = r"(?: (?:back|over|up|down|out|forward))?(?: from (?P<old>.{1,40}?))? to (?P<value>.+)"
_HAPPENS = any_of("is are happens? takes?_place runs? starts? goes_out go_out")
_STATES = [
    pattern(
        rf"{THING} (?:(?:has|have) been |(?:has|have|is|are|was|were|got) )?{ADVERBS}{_CHANGED}{_FROM_TO}"
    ),
    pattern(rf"(?:(?:we|i|{NAME}) (?:have |has )?{ADVERBS})?{_CHANGED} {THING}{_FROM_TO}"),
    pattern(
        rf"we (?:are )?{ADVERBS}(?:use|using) (?P<value>.{{1,40}}?) "
        rf"(?:as|for) (?=our|the|ci\b){THING}(?: now)?$"
    ),
    pattern(rf"i (?:am )?{ADVERBS}(?:use|using) (?P<value>.{{1,40}}?) as (?=my){THING}(?: now)?$"),
    pattern(rf"{THING} {ADVERBS}{_HAPPENS} {ADVERBS}(?P<value>.+)"),
    pattern(rf"{THING} will {ADVERBS}be (?P<value>(?:on |in )?{DAY}.*)"),
    pattern(rf"(?P<value>{NAME}|\w+) is {ADVERBS}(?=my|our|the){THING}(?: now| these days)?$"),
]
_LISTENS = pattern(
    rf"{THING} {ADVERBS}(?:is|runs|listens|is running|is listening) {ADVERBS}on port (?P<value>\d+)"
)
_HABIT = pattern(rf"we {ADVERBS}(?P<thing>deploy|release|ship|meet|launch) (?P<value>.+)")
_OWNS = pattern(
    rf"(?P<value>i|{PERSON}|the {NOUNS}) {ADVERBS}"
    rf"(?:owns?|(?P<leads>leads?)|(?:is|am) {ADVERBS}in charge of) (?=the |our ){THING}(?: now| these days)?$"
)
# A new price would take whatever follows "and" away with the old one.
_COSTS = pattern(rf"{THING} {ADVERBS}(?:costs?|(?:is|are) now(?= [$€£¥])) {ADVERBS}(?!.* and )(?P<value>.+)")
_PER = pattern(r"(?:\b(?:an?|per|each) |/)(?!mo(?:nth)?\b)([a-z]+)")
_AGE = pattern(rf"{_PERSON}(?P<value>\d\d?) years old")
_SWITCHED = pattern(rf"(?P<person>i|we) (?:have )?{ADVERBS}(?:switched|migrated|moved){_FROM_TO}")
_REPLACED = pattern(rf"(?P<person>i|we) (?:have )?{ADVERBS}replaced (?P<old>.{{1,40}}?) with (?P<value>.+)")
_PERSONAL = [
    (attribute, pattern(f"{_PERSON}{verb} (?P<value>.+)"))
    for attribute, verb in (
        (
            "location",
            r"(?:(?:lives?|living|based|resides?) in|based out of"
            r"|(?:moved|relocated)(?: back| from .{1,30}?)? to)",
        ),
        (
            "employer",
            r"(?:(?:works?|(?:started )?working) (?:at|for)|(?:got|started|took) a (?:new )?job at"
            r"|left \S+ and (?:now )?(?:joined|work at))",
        ),
        ("employer", r"(?:works?|working) as an? [\w -]{1,40}? (?:at|for)"),
        ("employer", r"(?:joined|started at)(?=.{1,40} as an? (?!member|volunteer|guest))"),
        ("job", r"(?:works?|working) as an?"),
    )
]

_SCOPED = pattern(r"\b(?:too$|as well|also|sometimes|temporarily|part[- ]time|(?:just|only) (?:for|this))\b")
_PLACE = pattern(r"(?:(?:located|based|hosted) )?(?:in|at) ")
_URL = pattern(r"(?:at |on )?(?P<value>https?://\S+)(?: now)?$")
_ATTRIBUTES = known.MEASURED | known.LOCATED | known.NAMED
_FAVOURITE = frozenset({"favourite", "preferred"})
_VAGUE = frozenset({"part", "thing", "one", "memory", "moment"})
_CURRENT = frozenset({"new", "current"})
# "The port" of a conversation is one port; "the name" or "the size" could be anything's.
_CLEAR_ALONE = frozenset({"deadline", "budget", "port", "database", "ci", "ceo", "cto", "cfo"})
_SYNONYMS = {
    "date": "day",
    "db": "database",
    "boss": "manager",
    "deployment": "deploy",
    "preferred": "favourite",
}


def read_attribute(words: str, speaker: Speaker) -> AttributeValue | None:
    """Return the attribute that a clause sets and its value, if it plainly sets one."""
    if _SCOPED.search(words):
        return None
    for attribute, form in _PERSONAL:
        if (match := form.match(words)) and (value := values.of_person(attribute, match["value"], words)):
            return AttributeValue(person_topic(match["person"], attribute, speaker), value)
    if match := _AGE.match(words):
        return AttributeValue(person_topic(match["person"], "age", speaker), match["value"])
    if (match := _LISTENS.match(words)) and values.of_attribute("port", words[match.start("value") :], words):
        return AttributeValue(thing_topic(match, speaker, "port"), match["value"])
    for form in (*_STATES, _HABIT):
        if (match := form.match(words)) and (setting := _thing_setting(match, speaker)):
            return setting
    return _owner_of_thing(words, speaker) or _price(words, speaker) or _product_switch(words, speaker)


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
    owner = _owner(match)
    words = _thing_words(match)
    if attribute and words[-1:] != [attribute]:
        words.append(attribute)
    if owner not in ("the", "our"):
        person = "i" if owner == "my" else owner.removesuffix("'s")
        return person_topic(person, "-".join(words), speaker)
    return topic_key(f"{'-'.join(words[:-1]) or SHARED}.{words[-1]}") if words else SHARED


def _owner(match: re.Match[str]) -> str:
    return (match.groupdict().get("owner") or "the").lower()


def _thing_words(match: re.Match[str]) -> list[str]:
    thing, of = key_words(match["thing"]), key_words(match.groupdict().get("of") or "")
    words = thing + of if _FAVOURITE.intersection(thing) else of + thing
    words = [_SYNONYMS.get(word, word) for word in words]
    # "Our new database" is the database, but "the new office" stands beside the old one.
    return [word for word in words if word not in _CURRENT or words[-1] in known.OCCASIONS | known.PLACES]


def _joined(text: str) -> str:
    return "-".join(key_words(text))


def _thing_setting(match: re.Match[str], speaker: Speaker) -> AttributeValue | None:
    words, rest = _thing_words(match), match["value"]
    if not words or _is_one_of_several(words, _owner(match)):
        return None
    head = words[-1]
    if "favourite" in words:
        value = None if head in _VAGUE or head == "favourite" else values.favourite(head, rest)
    elif head in _ATTRIBUTES:
        value = values.of_attribute(head, rest, match.string)
    elif words[-2:] == ["on", "call"]:
        value = values.of_attribute("lead", rest, match.string)
    else:
        return _when_or_where(match, speaker, head)
    return AttributeValue(thing_topic(match, speaker), value) if value else None


def _is_one_of_several(words: list[str], owner: str) -> bool:
    if len(words) > 1:
        return "favourite" not in words and not known.COUNTLESS.isdisjoint(words[:-1])
    unclear = owner == "the" and words[0] in _ATTRIBUTES and words[0] not in _CLEAR_ALONE
    return unclear or words[0] in known.OCCASIONS or words[0] in known.COUNTLESS


def _when_or_where(match: re.Match[str], speaker: Speaker, head: str) -> AttributeValue | None:
    rest = match["value"]
    if moment := values.moment(rest):
        attribute, value = moment
        implied = head == attribute or (head in known.DATED and attribute == "day")
        return AttributeValue(thing_topic(match, speaker, None if implied else attribute), value)
    if head in known.SERVICES and (url := _URL.match(rest)):
        return AttributeValue(thing_topic(match, speaker, "url"), url["value"])
    place = _PLACE.match(rest)
    if head in known.PLACES and (place or "old" in match.re.groupindex):
        value = values.trimmed(rest[place.end() if place else 0 :])
        if values.is_name(value, match.string):
            return AttributeValue(thing_topic(match, speaker, "location"), value)
    return None


def _owner_of_thing(words: str, speaker: Speaker) -> AttributeValue | None:
    match = _OWNS.match(words)
    thing = _thing_words(match) if match else []
    # "The project" could be any project.
    if not match or len(thing) <= 1 or thing[-1] not in known.OWNED:
        return None
    owner = speaker.subject if match["value"].lower() == "i" else _joined(match["value"])
    return AttributeValue(thing_topic(match, speaker, "lead" if match["leads"] else "owner"), owner)


def _price(words: str, speaker: Speaker) -> AttributeValue | None:
    match = _COSTS.match(words)
    thing = _thing_words(match) if match else []
    if not match or not thing or _is_one_of_several(thing, _owner(match)):
        return None
    # "The flight" is another flight each time.
    if len(thing) == 1 and (match["owner"] or "").lower() == "the":
        return None
    # A price by the year or by the seat stands beside the monthly one.
    attribute = "-per-".join(["price", *_PER.findall(match["value"])])
    value = values.of_attribute("price", match["value"], words)
    return AttributeValue(thing_topic(match, speaker, attribute), value) if value else None


def _product_switch(words: str, speaker: Speaker) -> AttributeValue | None:
    if match := _SWITCHED.match(words) or _REPLACED.match(words):
        value = values.trimmed(match["value"])
        for attribute, names in known.PRODUCTS.items():
            named = {value.lower(), (match["old"] or value).lower()}
            if named <= names and " for " not in match["value"]:
                return AttributeValue(person_topic(match["person"], attribute, speaker), value)
    return None
