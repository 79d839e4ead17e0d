"""Turning the sentences of one message into readings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import islice
from typing import Literal

from backscroll.language.dates import DatePhrase, find_dates
from backscroll.language.sentences import sentence_spans
from backscroll.language.terms import normalised
from backscroll.language.topic_keys import Speaker
from backscroll.rules import kinds
from backscroll.rules.attributes import AttributeValue, read_attribute
from backscroll.rules.habits import read_habit
from backscroll.rules.instructions import read_rule
from backscroll.rules.screening import Clause, clauses, own_sentences
from backscroll.rules.vocabulary import FIRST_PERSON, pattern

# A pasted document is found through its message; it should not flood the memories.
MAX_READINGS = 50
MAX_SENTENCES = 5000
# A longer sentence is several run together, and the rules have understood only its opening.
_RAMBLING_WORDS = 30
_LEAD_UP_WORDS = 4
# "I moved to Lisbon" says where I live; "I moved to Lisbon in 2010" is history.
_RECENT_CHANGE = timedelta(days=366)

_VALUE_NOISE = re.compile(r"^(?:the|an?) |(?<=day)s\b|(?<=\d) (?=[ap]m\b)|(?<=\d),(?=\d{3})|:00(?= ?[ap]m)")
_BEFORE_DATE = pattern(r"\b(?:on|in) \Z")
_FROM_NOW = pattern(r"^(?:from now on|going forward),? |,? (?:from now on|going forward)$")
_FRONTED = pattern(r"(?:on |in |back in |just |earlier )?\Z")
_AFTERTHOUGHT = pattern(
    r"i (?:think|guess|believe|hope|suppose|heard|assume|wish)|maybe|probably|i am (?:not sure|told)"
)
_YEARLY = pattern(r"(?:birthday|anniversary)(?:~|$)")
_YEAR_OF_LABEL = re.compile(r"@\d{4}")
_REMINISCENCE = pattern(r"\b(?:used to|back then|at the time|when i was|as a (?:kid|child))\b")

ReadingType = Literal["fact", "instruction", "event", "task"]


@dataclass(frozen=True)
class ParsedStatement:
    """A statement at `start:end`.

    Two readings of one type and topic restate each other when their claims are equal. If they are
    `exclusive` and their claims differ, the newer replaces the older.
    """

    start: int
    end: int
    type: ReadingType
    topic: str | None
    exclusive: bool
    claim: str


def read_statements(
    text: str, speaker: str | None, speaker_id: str | None, said_at: datetime
) -> list[ParsedStatement]:
    """Return what is worth remembering in one message, in order."""
    return list(islice(_distinct_readings(text, Speaker(speaker, speaker_id), said_at), MAX_READINGS))


def read_note(text: str, speaker: str | None, speaker_id: str | None, said_at: datetime) -> ParsedStatement:
    """Read an explicit note as one statement. Only a note that says one thing can replace another."""
    who = Speaker(speaker, speaker_id)
    sentences = sentence_spans(text)
    found = read_statements(text, speaker, speaker_id, said_at) if len(sentences) == 1 else []
    if len(found) == 1 and (found[0].start, found[0].end) == sentences[0]:
        return replace(found[0], start=0, end=len(text))
    return ParsedStatement(0, len(text), "fact", None, False, _claim(text, who, find_dates(text, said_at)))


def _distinct_readings(text: str, speaker: Speaker, said_at: datetime) -> Iterator[ParsedStatement]:
    seen: set[tuple[str | None, str]] = set()
    for sentence in islice(own_sentences(text, speaker.name), MAX_SENTENCES):
        for parsed in _read_sentence(text, sentence, speaker, said_at):
            if (parsed.topic, parsed.claim) not in seen:
                seen.add((parsed.topic, parsed.claim))
                yield parsed


def _read_sentence(text: str, sentence: Clause, speaker: Speaker, said_at: datetime) -> list[ParsedStatement]:
    # "From now on we deploy on Mondays" has the form of a rule, but gives the day a new value.
    undated, announced = _FROM_NOW.subn("", sentence.words)
    sets_value = announced and read_attribute(undated, speaker)
    if not sets_value and (rule := read_rule(sentence.words, sentence.lead_in, speaker)):
        return [
            ParsedStatement(
                sentence.start, sentence.end, "instruction", rule.topic, True, normalised(rule.value)
            )
        ]
    parts = clauses(text, sentence)
    if _AFTERTHOUGHT.fullmatch(parts[-1].words):
        return []
    found: list[ParsedStatement] = []
    # Doubt carries forward: nothing after "if" or "Bo says" is asserted.
    for part in parts:
        if not kinds.is_assertion(part.words):
            break
        if parsed := _read_clause(part, speaker, said_at):
            found.append(parsed)
    if not found or any(parsed.exclusive for parsed in found):
        return found
    if _is_chatter(sentence.words, found[0].type):
        return []
    if len(parts) == 1:
        return found
    # After a long lead-up that the rules cannot read, a statement is only an aside.
    if len(text[parts[0].start : found[0].start].split()) > _LEAD_UP_WORDS:
        return []
    return [_plain_reading(sentence, found[0].type, speaker, said_at)]


def _is_chatter(words: str, kind: ReadingType) -> bool:
    return len(words.split()) > _RAMBLING_WORDS or (kind != "task" and kinds.asks_for_help(words))


def _read_clause(clause: Clause, speaker: Speaker, said_at: datetime) -> ParsedStatement | None:
    words = _FROM_NOW.sub("", clause.words)
    dates = find_dates(words, said_at)
    if dates and _FRONTED.match(words[: dates[0].start]):
        words = words[dates[0].end :].lstrip(", ")
    historic = any(said_at.date() - phrase.last > _RECENT_CHANGE for phrase in dates)
    setting = None if _REMINISCENCE.search(words) else read_attribute(words, speaker)
    setting = setting or read_habit(words, speaker)
    if setting and (not historic or _YEARLY.search(setting.topic)):
        return ParsedStatement(
            clause.start, clause.end, "fact", setting.topic, True, _value(setting, said_at)
        )
    kind = _kind(words, clause.lead_in, dated=bool(dates))
    return _plain_reading(clause, kind, speaker, said_at) if kind else None


def _value(setting: AttributeValue, said_at: datetime) -> str:
    value = _VALUE_NOISE.sub("", _with_labels(setting.value, find_dates(setting.value, said_at)))
    return _YEAR_OF_LABEL.sub("@", value) if _YEARLY.search(setting.topic) else value


def _kind(words: str, lead_in: str, *, dated: bool) -> ReadingType | None:
    if kinds.is_task(words, lead_in, dated=dated):
        return "task"
    if not kinds.stands_alone(words):
        return None
    if kinds.is_decision(words, lead_in):
        return "fact"
    if kinds.is_event(words, dated=dated):
        return "event"
    return "fact" if kinds.is_fact(words) else None


def _plain_reading(clause: Clause, kind: ReadingType, speaker: Speaker, said_at: datetime) -> ParsedStatement:
    dates = find_dates(clause.words, said_at)
    claim = _claim(clause.words, speaker, dates)
    if kind == "event" and not dates:
        claim += f" @{said_at.date().isoformat()}"
    return ParsedStatement(clause.start, clause.end, kind, None, False, claim)


def _claim(words: str, speaker: Speaker, dates: list[DatePhrase]) -> str:
    claim = _with_labels(words, dates)
    return f"{speaker.subject}{speaker.tag}: {claim}" if FIRST_PERSON.search(words) else claim


def _with_labels(words: str, dates: list[DatePhrase]) -> str:
    """Normalise, with the dates moved to the end: "yesterday we met" restates "we met on 3 May"."""
    starts = [0, *(phrase.end for phrase in dates)]
    between = [
        _BEFORE_DATE.sub("", words[start : phrase.start])
        for start, phrase in zip(starts, dates, strict=False)
    ]
    wording = normalised(" ".join([*between, words[starts[-1] :]]))
    return " ".join([wording, *(f"@{phrase.label}" for phrase in dates)]).strip()
