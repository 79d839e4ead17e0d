"""Whether a statement restates or replaces a known memory. The model proposes, and these rules can refuse."""

from collections.abc import Sequence

from backscroll.language.folding import fold
from backscroll.language.terms import query_terms
from backscroll.language.topic_keys import Speaker, key_words, untagged_topic
from backscroll.pipeline.classify.labels import Known, origin
from backscroll.pipeline.extract.values import unsupported
from backscroll.store.records import Statement

_KIND = {"fact": "state", "instruction": "state", "event": "event", "task": "task"}
# Two memories from one sentence, said twice, are the same one if they share this much of their words.
_SHARED_TERMS = 0.5


def may_restate(new: Statement, known: Known) -> bool:
    """A restatement keeps the old words, so it must bring no new value, and an event no other day."""
    if _KIND[new.type] != _KIND[known.type] or _about_others(new, known):
        return False
    if new.about and known.about and (new.about[0] > known.about[1] or known.about[0] > new.about[1]):
        return False
    held = [
        (f"{origin(known).author or ''} {known.content}", said)
        for said in (origin(known).said, new.latest.said)
    ]
    return not unsupported(new.content, held)


def may_replace(new: Statement, known: Known) -> bool:
    """Either may be the earlier. A task, being only an intention, ends no fact."""
    kinds = {_KIND[new.type], _KIND[known.type]}
    return kinds not in ({"event"}, {"state", "task"}) and not _about_others(new, known)


def meets(new: Statement, rival: Known, chain: Sequence[Statement]) -> bool:
    """Whether joining the rival's chain would replace the rival, and not a later version that may agree."""
    head = max(chain, key=lambda statement: (statement.latest.order, statement.latest.span), default=None)
    if head is None or head.claim == rival.claim or new.latest.order < head.latest.order:
        return True
    return new.topic is not None and new.topic == head.topic and new.latest.id != head.latest.id


def keeps_events(new: Statement, chain: Sequence[Statement]) -> bool:
    """Whether every event of the chain would still be its last version, once `new` has joined it."""
    statements = [*chain, new]
    return not any(
        other.claim != event.claim and other.latest.order >= event.latest.order
        for event in statements
        if event.type == "event"
        for other in statements
        if new is event or new is other
    )


def closest(new: Statement, repeated: Sequence[Known]) -> Known | None:
    """Among the memories made when the speaker used these same words before, the one that this is."""
    terms = set(query_terms(new.content))

    def likeness(known: Known) -> float:
        others = set(query_terms(known.content))
        return len(terms & others) / max(min(len(terms), len(others)), 1)

    best = max((known for known in repeated if _same_occasion(new, known)), key=likeness, default=None)
    return best if best and likeness(best) >= _SHARED_TERMS and may_restate(new, best) else None


def _same_occasion(new: Statement, known: Known) -> bool:
    """The same undated report on two days is two events."""
    return new.type != "event" or bool(new.about) or new.latest.said.date() == origin(known).said.date()


def _about_others(one: Known, other: Known) -> bool:
    """True when one is what its speaker said of themselves, and the other is not about that person."""
    tags = {
        memory.topic.removeprefix(untagged_topic(memory.topic)) for memory in (one, other) if memory.topic
    }
    return len(tags - {""}) > 1 or _leaves_out(one, other) or _leaves_out(other, one)


def _leaves_out(personal: Known, other: Known) -> bool:
    author = origin(personal).author
    if not author or author == origin(other).author:
        return False
    is_personal = (personal.topic or "").partition(".")[0] == Speaker(author, None).subject
    return is_personal and not mentions(other.content, author)


def mentions(text: str, name: str) -> bool:
    """By the name's first word. Scripts without spaces have no word boundary to ask for."""
    first = next(iter(key_words(name)), name)
    return first in key_words(text) if first.isascii() else first in fold(text)
