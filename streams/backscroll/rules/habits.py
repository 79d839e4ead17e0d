"""What somebody is or does, keyed by the whole predicate so that only its denial replaces it."""

from backscroll.language.topic_keys import Speaker, key_words
from backscroll.rules.attributes import AttributeValue, person_topic
from backscroll.rules.vocabulary import ADVERBS, NAME, NOUNS, any_of, pattern

_WHO = rf"(?P<person>i|we|{NAME})"
_STATE = any_of("vegetarian vegan pescatarian married single engaged pregnant retired on_call")
_HABIT = any_of("plays? drinks? eats? uses? speaks? teach(?:es)? stud(?:y|ies) coach(?:es)? collects?")
_END = r"(?: (?:now|again|these days|any ?more|any longer))?$"
_FORMS = [
    pattern(
        rf"{_WHO} (?:am|is|are) {ADVERBS}(?P<denied>not |no longer )?(?:an? )?"
        rf"(?P<predicate>{_STATE}|allergic to {NOUNS}){_END}"
    ),
    pattern(
        rf"{_WHO} {ADVERBS}(?P<denied>(?:do|does) not |no longer )?(?P<predicate>{_HABIT} {NOUNS}){_END}"
    ),
]


def read_habit(words: str, speaker: Speaker) -> AttributeValue | None:
    for form in _FORMS:
        if match := form.match(words):
            attribute = "habit." + "-".join(key_words(match["predicate"]))
            return AttributeValue(
                person_topic(match["person"], attribute, speaker), "no" if match["denied"] else "yes"
            )
    return None
