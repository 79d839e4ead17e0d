"""The topics that a question may be asking for."""

from backscroll.language.topic_keys import Speaker
from backscroll.rules.attributes import THING, person_topic, thing_topic
from backscroll.rules.screening import MAX_SENTENCE_LENGTH, plain_words
from backscroll.rules.vocabulary import ADVERBS, NOUNS, pattern

_ASKER = Speaker(None, None)
_END = r"(?: (?:now|again|currently|these days|today|nowadays|right now|at the moment))?$"
_PERSON = rf"(?P<person>i|we|(?:my |our )?{NOUNS})"
_ABOUT_A_PERSON = [
    (attribute, pattern(form))
    for attribute, form in (
        (
            "location",
            rf"\b(?:where|city|town|country) (?:\w+ )??{_PERSON} {ADVERBS}(?:lives?|living|based|moved?)\b",
        ),
        ("employer", rf"\b(?:where|who|company) (?:\w+ )??{_PERSON} {ADVERBS}work(?:s|ing)?\b"),
        ("job", rf"\bwhat (?:do|does) {_PERSON} (?:do|work as)\b"),
        ("age", rf"\bhow old (?:is|am) {_PERSON}{_END}"),
    )
]
_VERB = (
    r"(?: (?:happen|start|run|take place|held|due|scheduled|located|based|listen"
    r"|use|go out|moved?))?(?: (?:on|at|in|to|for))?"
)
_ASKED_THING = rf"(?:is|are|was|do|does|did|will)(?: we)? {THING}{_VERB}{_END}"
_ABOUT_A_THING = [
    (attributes, pattern(rf"\b{opening} {_ASKED_THING}"))
    for opening, attributes in (
        ("(?:when|(?:what|which) (?:day|date)s?)", ("day", None, "time")),
        ("what time", ("time", None)),
        ("where", ("location", None)),
        ("(?:what|which) port", ("port",)),
        ("(?:what|which|who|how (?:much|big|long|high))", (None,)),
    )
]
_CHOICE = pattern(
    rf"\b(?:what|which) (?P<attribute>{NOUNS}) (?:do|does|are|is|am|did) {_PERSON} {ADVERBS}"
    r"(?:(?P<liked>prefer|like|love|favou?r)|use|using|run|running|on|have|drive)\b"
)
_USED_FOR = pattern(rf"\bwhat (?:do|are) we {ADVERBS}(?:use|using) (?:for|as) {THING}{_END}")
_MENTIONED = pattern(rf"(?:^|\b(?=my |our |the |\w+'s )){THING}(?: is| was)?{_END}")
_NAME_OWNER = pattern(r"\b\w(?=\w*'s )")


def question_topics(question: str) -> list[str]:
    """Return the keys that would answer `question`, likeliest first. "I" and "my" are `user`."""
    words = plain_words(question[-MAX_SENTENCE_LENGTH:])
    # Questions are often typed without capitals, and an owner is recognised by one.
    words = _NAME_OWNER.sub(lambda initial: initial[0].upper(), words)
    topics = [
        person_topic(match["person"], attribute, _ASKER)
        for attribute, form in _ABOUT_A_PERSON
        if (match := form.search(words))
    ]
    if match := _CHOICE.search(words):
        attributes = [match["attribute"], f"favourite {match['attribute']}"]
        for attribute in reversed(attributes) if match["liked"] else attributes:
            topics.append(person_topic(match["person"], attribute, _ASKER))
    if topics and not match:
        return topics
    for implied, form in (*_ABOUT_A_THING, ((None,), _USED_FOR), ((None,), _MENTIONED)):
        if match := form.search(words):
            topics += [thing_topic(match, _ASKER, attribute) for attribute in implied]
            break
    return list(dict.fromkeys(topics))
