"""The signals that need no text. Each is a value from 0 to 1, named as in the table of weights."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import lru_cache

from backscroll.recall.rank.fusion import FusedHit, shares_of_best
from backscroll.recall.search.analysis import Analysis
from backscroll.recall.search.channels import TOLD_WITHIN_DAYS
from backscroll.recall.search.question import Name, Question
from backscroll.store.rank_features import RankFeatures, name_key

SLIGHT_CHARACTERS = 15
SUBSTANTIAL_CHARACTERS = 200
NAMED_SECOND = 0.6
"""In "What did Ana tell Bo?" it is Ana who speaks. What is addressed to a person counts as much."""
TOLD_LATER = 0.6
_SESSION_CHANNELS = ("message_text", "message_vector")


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
    shares, sessions = shares_of_best(fused_hits), _sessions(fused_hits.values())
    named = {name_key(name[0]) for name in question.speakers}
    for id, fused in fused_hits.items():
        features, signals = fused.features, fused.signals
        signals["session"] = sessions[features["session"]]
        signals["substance"] = _substance(features["size"])
        if question.speakers and "by" in features:
            told = NAMED_SECOND * bool(named & fused.addressees)
            signals["named"] = max(_named(features["by"], question.speakers), told)
        if periods:
            signals["date"] = max(_date(features, first, last) for first, last in periods)
        if analysis.about_time and "about" in features:
            signals["dated"] = shares[id]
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
