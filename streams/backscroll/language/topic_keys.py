"""Topic keys: `subject.attribute`, then `~tag` when the subject is a speaker with an id."""

import re
from dataclasses import dataclass
from hashlib import sha256

from backscroll.language.folding import MARKS, fold
from backscroll.language.stopwords import word_set

MAX_KEY_LENGTH = 120
SHARED = "team"
ANONYMOUS = "user"

_MAX_READ_LENGTH = 2000
_TAG_LENGTH = 8
_TAG = re.compile(rf"~[0-9a-f]{{{_TAG_LENGTH}}}\Z")
_SEGMENT_BREAK = re.compile(r"[:/]|(?<!\d)\.|\.(?!\d)")
_WORD = re.compile(rf"(?:[^\W_]|[{MARKS}]|(?<=\d)\.(?=\d))+(?:\+\+|#)?")
_APOSTROPHE = re.compile(r"'s\b|'")
_BRITISH = [
    (re.compile(american), british)
    for american, british in (
        (r"^(fav|col|flav|behavi|neighb|hon|hum|lab|harb)or(?=$|ite|ed|hood)", r"\1our"),
        (r"^(cent|theat|met|lit|fib)er$", r"\1re"),
        (r"(?<=\w{3}[iy])z(?=e$|ed$|er$|ing$|ation$)", "s"),
        (r"^(lice|defe|offe)nse$", r"\1nce"),
        (r"^(catalog|dialog)$", r"\1ue"),
        (r"^(travel|cancel|model|label)(?=ing$|ed$|er$)", r"\1l"),
        (r"^programme$", "program"),
        (r"^gray$", "grey"),
        (r"^mom$", "mum"),
        (r"^fave?$", "favourite"),
    )
]
# Without its "s", each of these is somebody or something else.
_NOT_PLURAL = word_set("""
    james charles jens hans mats lars niels anders williams roberts andres ines jules miles agnes yves
    news series species kubernetes postgres windows jenkins https always does macos
""")
_VOWEL_PLURALS = word_set(
    "repo photo video demo retro todo idea area schema quota replica camera api menu pizza"
)
_SINGULAR_IN_IE = word_set("movie cookie smoothie selfie calorie brownie hoodie")
_IRREGULAR = {"children": "child", "people": "person", "caches": "cache", "statuses": "status"}


@dataclass(frozen=True)
class Speaker:
    name: str | None
    id: str | None

    @property
    def subject(self) -> str:
        name = self.name or ""
        return "-".join(key_words(name)) or (_digest(name) if name.strip() else ANONYMOUS)

    @property
    def tag(self) -> str:
        return f"~{_digest(self.id)}" if self.id else ""

    def topic(self, attribute: str) -> str:
        return topic_key(f"{self.subject}.{attribute}{self.tag}")


def topic_key(text: str) -> str:
    """Return the one spelling of a key, or "" if it holds no word."""
    text = text.strip()
    body = untagged_topic(text)
    tag = text[len(body) :]
    segments = (key_words(segment) for segment in _SEGMENT_BREAK.split(fold(body[:_MAX_READ_LENGTH])))
    key = ".".join("-".join(words) for words in segments if words)
    # Room for a tag is always left, so that a key is cut in the same place with or without one.
    room = MAX_KEY_LENGTH - _TAG_LENGTH - 1
    if len(key) > room:
        key = key[: room - _TAG_LENGTH - 1].rstrip(".-") + "0" + _digest(key)
    return key and key + tag


def untagged_topic(topic: str) -> str:
    """Return a key as a question would name it: by the person's name, without the tag of their id."""
    return _TAG.sub("", topic)


def key_words(text: str) -> list[str]:
    """Return the words of `text` in the singular and in British spelling."""
    words = _WORD.findall(_APOSTROPHE.sub("", fold(text)))
    return [_british(_singular(word)) for word in words if word != "the"]


def _singular(word: str) -> str:
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    if not word.endswith("s") or len(word) < 4 or word in _NOT_PLURAL:
        return word
    if word[:-1] in _VOWEL_PLURALS or word[:-1] in _SINGULAR_IN_IE:
        return word[:-1]
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    if word.endswith(("sses", "shes", "ches", "xes")):
        return word[:-2]
    return word if word[-2] in "aious" else word[:-1]


def _british(word: str) -> str:
    for american, british in _BRITISH:
        word = american.sub(british, word)
    return word


def _digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:_TAG_LENGTH]
