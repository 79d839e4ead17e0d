"""The signals that are read from cards. Each is a value from 0 to 1, named as in the table of weights."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import lru_cache

from backscroll.recall.rank.fusion import Lead
from backscroll.recall.search.analysis import Analysis
from backscroll.recall.search.channels import TOLD_WITHIN_DAYS
from backscroll.recall.search.question import Name, Question
from backscroll.store.rank_features import Card

SLIGHT_CHARACTERS = 15
SUBSTANTIAL_CHARACTERS = 200
NAMED_SECOND = 0.6
"""In "What did Ana tell Bo?" it is Ana who speaks."""
TOLD_LATER = 0.6
_SESSION_CHANNELS = ("message_text", "message_vector")


def lend(leads: Mapping[str, Lead]) -> None:
    """Each hit lends weight to the messages around it, and to its session."""
    best = _best_match(leads)
    matches = {id: lead.match / best for id, lead in leads.items()}
    sessions = _sessions(leads.values())

    def give(lead: Lead, signal: str, lender: str) -> None:
        if matches[lender] > lead.signals.get(signal, 0):
            lead.signals[signal] = matches[lender]

    for id, lead in leads.items():
        lead.signals["session"] = sessions[lead.card["session"]]
        for distance, earlier_id in enumerate(lead.card.get("follows", ()), 1):
            if not (earlier := leads.get(earlier_id)):
                continue
            if distance == 1:
                give(earlier, "neighbour", id)
            if distance > 1 or not earlier.card.get("asks"):
                give(lead, "neighbour", earlier_id)
                continue
            give(lead, "reply", earlier_id)
            if earlier.card.get("bare"):
                # Squared, since any question is somewhat like any other.
                lead.signals["answer"] = matches[earlier_id] ** 2


def _best_match(leads: Mapping[str, Lead]) -> float:
    return max((lead.match for lead in leads.values()), default=0) or 1


def _sessions(leads: Collection[Lead]) -> dict[str, float]:
    """Each session's best match in words and its best in meaning, which need not be one message."""
    totals: dict[str, float] = defaultdict(float)
    for channel in _SESSION_CHANNELS:
        best: dict[str, float] = defaultdict(float)
        for lead in leads:
            if (strength := lead.strengths.get(channel, 0)) > best[lead.card["session"]]:
                best[lead.card["session"]] = strength
        for session, strength in best.items():
            totals[session] += strength / len(_SESSION_CHANNELS)
    return totals


def read_cards(leads: Mapping[str, Lead], question: Question, analysis: Analysis) -> None:
    periods = [(first.toordinal(), last.toordinal()) for first, last in analysis.dates]
    best = _best_match(leads)
    for lead in leads.values():
        card, signals = lead.card, lead.signals
        signals["substance"] = _substance(card["size"])
        if question.speakers and "by" in card:
            signals["named"] = _named(card["by"], question.speakers)
        if periods:
            signals["date"] = max(_date(card, first, last) for first, last in periods)
        if analysis.about_time and "about" in card:
            signals["dated"] = lead.match / best
        if role := card.get("role"):
            signals["assistant" if role == "assistant" else "machine"] = 1
        if card.get("opens"):
            signals["opening"] = 1
        if card.get("bare"):
            signals["only_asks"] = 1
        if lead.instructs:
            signals["instruction"] = lead.strengths.get("vector", 0)


@lru_cache(maxsize=1024)
def _substance(characters: int) -> float:
    size = min(max(characters, SLIGHT_CHARACTERS), SUBSTANTIAL_CHARACTERS)
    return math.log(size / SLIGHT_CHARACTERS, SUBSTANTIAL_CHARACTERS / SLIGHT_CHARACTERS)


@lru_cache(maxsize=1024)
def _named(author: str, speakers: tuple[Name, ...]) -> float:
    shares = [sum(word in author.split() for word in name) / len(name) for name in speakers]
    return max(shares[0], NAMED_SECOND * max(shares))


def _date(card: Card, first: int, last: int) -> float:
    if first <= card["day"] <= last:
        return 1
    # "Last year" is no evidence about one day of it.
    longest = last - first + TOLD_WITHIN_DAYS
    if any(start <= last and first <= end <= start + longest for start, end in card.get("about", ())):
        return 1
    return TOLD_LATER if last < card["day"] <= last + TOLD_WITHIN_DAYS else 0
