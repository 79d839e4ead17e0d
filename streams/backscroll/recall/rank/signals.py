"""The signals that need no text. Each is a value from 0 to 1, named as in the table of weights."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import lru_cache

from backscroll.recall.rank.fusion import FusedHit
from backscroll.recall.search.analysis import Analysis
from backscroll.recall.search.channels import TOLD_WITHIN_DAYS
from backscroll.recall.search.question import Name, Question
from backscroll.store.rank_features import RankFeatures

SLIGHT_CHARACTERS = 15
SUBSTANTIAL_CHARACTERS = 200
NAMED_SECOND = 0.6
"""In "What did Ana tell Bo?" it is Ana who speaks."""
TOLD_LATER = 0.6
_SESSION_CHANNELS = ("message_text", "message_vector")


def add_context_signals(fused_hits: Mapping[str, FusedHit]) -> None:
    """Each hit lends weight to the messages around it, and to its session."""
    best = _best_match(fused_hits)
    matches = {id: fused.match / best for id, fused in fused_hits.items()}
    sessions = _sessions(fused_hits.values())

    def give(fused: FusedHit, signal: str, lender: str) -> None:
        if matches[lender] > fused.signals.get(signal, 0):
            fused.signals[signal] = matches[lender]

    for id, fused in fused_hits.items():
        fused.signals["session"] = sessions[fused.features["session"]]
        for distance, earlier_id in enumerate(fused.features.get("follows", ()), 1):
            if not (earlier := fused_hits.get(earlier_id)):
                continue
            if distance == 1:
                give(earlier, "neighbour", id)
            if distance > 1 or not earlier.features.get("asks"):
                give(fused, "neighbour", earlier_id)
                continue
            give(fused, "reply", earlier_id)
            if earlier.features.get("bare"):
                # Squared, since any question is somewhat like any other.
                fused.signals["answer"] = matches[earlier_id] ** 2


def _best_match(fused_hits: Mapping[str, FusedHit]) -> float:
    return max((fused.match for fused in fused_hits.values()), default=0) or 1


def _sessions(fused_hits: Collection[FusedHit]) -> dict[str, float]:
    """Each session's best match in words and its best in meaning, which need not be one message."""
    totals: dict[str, float] = defaultdict(float)
    for channel in _SESSION_CHANNELS:
        best: dict[str, float] = defaultdict(float)
        for fused in fused_hits:
            if (strength := fused.strengths.get(channel, 0)) > best[fused.features["session"]]:
                best[fused.features["session"]] = strength
        for session, strength in best.items():
            totals[session] += strength / len(_SESSION_CHANNELS)
    return totals


def add_feature_signals(fused_hits: Mapping[str, FusedHit], question: Question, analysis: Analysis) -> None:
    periods = [(first.toordinal(), last.toordinal()) for first, last in analysis.dates]
    best = _best_match(fused_hits)
    for fused in fused_hits.values():
        features, signals = fused.features, fused.signals
        signals["substance"] = _substance(features["size"])
        if question.speakers and "by" in features:
            signals["named"] = _named(features["by"], question.speakers)
        if periods:
            signals["date"] = max(_date(features, first, last) for first, last in periods)
        if analysis.about_time and "about" in features:
            signals["dated"] = fused.match / best
        if role := features.get("role"):
            signals["assistant" if role == "assistant" else "machine"] = 1
        if features.get("opens"):
            signals["opening"] = 1
        if features.get("bare"):
            signals["only_asks"] = 1
        if fused.instructs:
            signals["instruction"] = fused.strengths.get("vector", 0)


@lru_cache(maxsize=1024)
def _substance(characters: int) -> float:
    size = min(max(characters, SLIGHT_CHARACTERS), SUBSTANTIAL_CHARACTERS)
    return math.log(size / SLIGHT_CHARACTERS, SUBSTANTIAL_CHARACTERS / SLIGHT_CHARACTERS)


@lru_cache(maxsize=1024)
def _named(author: str, speakers: tuple[Name, ...]) -> float:
    shares = [sum(word in author.split() for word in name) / len(name) for name in speakers]
    return max(shares[0], NAMED_SECOND * max(shares))


def _date(features: RankFeatures, first: int, last: int) -> float:
    if first <= features["day"] <= last:
        return 1
    # "Last year" is no evidence about one day of it.
    longest = last - first + TOLD_WITHIN_DAYS
    if any(start <= last and first <= end <= start + longest for start, end in features.get("about", ())):
        return 1
    return TOLD_LATER if last < features["day"] <= last + TOLD_WITHIN_DAYS else 0
