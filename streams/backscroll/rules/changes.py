"""Whether a later sentence may update an earlier one. This is too unsure to replace a memory by."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from operator import eq

from backscroll.language import stopwords
from backscroll.language.folding import fold
from backscroll.language.topic_keys import key_words
from backscroll.rules.kinds import is_assertion
from backscroll.rules.screening import own_sentences
from backscroll.rules.vocabulary import CAPITAL, DAY, PRODUCTS, any_of, pattern

_NOW = any_of("""
    from_now_on going_forward these_days nowadays now actually instead i_meant
    ahora agora jetzt nun inzwischen maintenant désormais adesso nu теперь
""")
_CHANGED = any_of("""
    switched changed moved migrated upgraded downgraded updated renamed replaced raised lowered increased
    reduced bumped rescheduled pushed took_over taken_over taking_over went_up gone_up
""")
_ENDED = any_of("""
    no_longer any_?more any_longer stopped quit gave_up dropped sold cancell?ed called_off postponed scrapped
    ya_no já_não nicht_mehr
""")
_MARKS_NOW = pattern(rf"\b{_NOW}|现在|改成|改为|换成")
_MARKS_CHANGE = pattern(rf"\b{_CHANGED}")
_MARKS_END = pattern(rf"\b{_ENDED}|\bleft(?= {CAPITAL})|不再")
_NOT_SO = pattern(
    r"^(?:is|are|was|were|has|have|did|do|does|can|will|why|when|who|what|where|how) "
    rf"|\b(?:not|never|nearly|almost) (?:yet |been |be )?(?:{_CHANGED}|(?!any){_ENDED})"
)
_MOVED_THING = pattern(rf"\b{_CHANGED}(?: over| away| back)?(.*?) from ")
_ASIDE = pattern(
    r",? (?:because|since|due to) .*"
    r"|\b(?:(?:last|this) (?:week|month|year)|yesterday|today|recently|just|sadly|unfortunately|using|got)\b"
)
_LEFT_BEHIND = pattern(r"\b(?:from|replaced|instead of) (?:the |our )?([\w.+#-]+)")
_PURPOSE = pattern(r"\bfor (?:the |our )?(?!now\b)(\w+)")
_PASSING = pattern(r"\b(?:today|tonight|tomorrow|this (?:time|once)|temporarily|also|too|as well)\b")
_WORKS_AT = pattern(rf"\bwork(?:s|ing)? (?:at|for) {CAPITAL}")
_JOINS = pattern(rf"\b(?:joined|started at|start at|hired by) {CAPITAL}")
_ADOPTS = pattern(r"\b(?:use|uses|using|run|running|on|to) (\w+)(?: now| instead| these days)?$")
_DAY = pattern(rf"\b{DAY}")
_TOKEN = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+(?:[.:,'/@-][^\W\u3040-\u9fff]+)*")
_FUNCTION_WORDS = stopwords.ENGLISH - {"not", "no"}
_LONGEST_VALUE = 3


def assertions(text: str, speaker: str | None) -> Iterator[str]:
    """Yield the sentences that the speaker means as true, without their lead-ins."""
    for sentence in own_sentences(text, speaker):
        if is_assertion(sentence.words) and not _NOT_SO.search(sentence.words):
            yield sentence.words


def ends(later: str, earlier: str) -> bool:
    """Whether it says that something is over, or has given way, and the earlier speaks of just that."""
    said = _content(earlier)
    if _MARKS_END.search(later):
        ended = _content(_MARKS_END.sub(" ", _ASIDE.sub("", later))) - {"not", "no"}
        return bool(ended) and ended <= said
    # "We moved the logs from Postgres" and "... from Postgres for billing" leave the rest where it was.
    scope = _content(" ".join([*_PURPOSE.findall(later), *_MOVED_THING.findall(later)]))
    if not scope <= said or _PASSING.search(later):
        return False
    if _WORKS_AT.search(earlier) and (joins := _JOINS.search(later)):
        return _content(later[: joins.start()]) - _content(" ".join(_ASIDE.findall(later))) <= said
    if not marks_change(later):
        return False
    if left := _LEFT_BEHIND.search(later):
        return bool(_content(left[1]) & said)
    adopts = _ADOPTS.search(later)
    rivals = [names for names in PRODUCTS.values() if adopts and adopts[1].lower() in names]
    return any(names & said - _content(later) for names in rivals)


def marks_change(words: str) -> bool:
    return bool(_MARKS_NOW.search(words) or _MARKS_CHANGE.search(words))


def gives_new_value(later: str, earlier: str) -> bool:
    """Whether it marks a change, and brings a number, day or name where the earlier had one."""
    if not marks_change(later) or _PASSING.search(later) or not _content(later) & _content(earlier):
        return False
    return bool(_kinds(_only_in(later, earlier)) & _kinds(_only_in(earlier, later)))


def differs_in_value(later: str, earlier: str) -> bool:
    """Whether the two are the same words, in any language, but for one short run of a like kind."""
    new, old = (_TOKEN.findall(_MARKS_NOW.sub(" ", words)) for words in (later, earlier))
    folded = [[fold(token) for token in tokens] for tokens in (new, old)]
    before = shared_opening(*folded)
    after = shared_opening(*(tokens[before:][::-1] for tokens in folded))
    new, old = (tokens[before : len(tokens) - after] for tokens in (new, old))
    longest = max(len(new), len(old))
    if not new or not old or longest > min(_LONGEST_VALUE, before + after) or before + after <= 1:
        return False
    return _kinds(new) == _kinds(old) and not _PASSING.search(later)


def shared_opening(one: Sequence[str], other: Sequence[str]) -> int:
    """Return how many words, or letters, the two begin alike with."""
    return sum(takewhile(bool, map(eq, one, other)))


def _content(words: str) -> set[str]:
    return set(key_words(" ".join(word for word in words.split() if word.lower() not in _FUNCTION_WORDS)))


def _only_in(words: str, other: str) -> list[str]:
    shared = {fold(token) for token in _TOKEN.findall(other)} | _FUNCTION_WORDS
    return [token for token in _TOKEN.findall(_MARKS_NOW.sub(" ", words)) if fold(token) not in shared]


def _kinds(tokens: list[str]) -> set[str]:
    """Which of day, number and name are among them."""
    kinds = set()
    for token in tokens:
        if _DAY.match(token):
            kinds.add("day")
        elif token[0].isupper():
            kinds.add("name")
        elif any(map(str.isdigit, token)):
            kinds.add("number")
    return kinds
