"""Fuses the channels' hits into one for each message, with the memories that cite it folded in."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from operator import itemgetter
from typing import cast

from backscroll.recall.search.channels import MEMORY_CHANNELS
from backscroll.recall.weights import weighed
from backscroll.store.interface import Hit
from backscroll.store.rank_features import RankFeatures

RRF_CONSTANT = 10
_NO_COSINE = 0.01
_NARROWED = ("vector", "speaker", "period")
_BY_QUESTION = ("message_vector", *_NARROWED)
"""The channels that search with the question's own vector."""
_STAND_INS = {"message_text": "text", "message_vector": "vector", "speaker": "vector"}


@dataclass(slots=True)
class ChannelRanks:
    """What the channels said of one message or memory."""

    ranks: dict[str, int] = field(default_factory=dict)
    cosine: float = 0
    """To the question; 0 if no vector search found it."""


@dataclass(slots=True)
class FusedHit:
    id: str
    """The message's."""
    features: RankFeatures
    """The message's, or if only its memories were found, one of theirs."""
    message: ChannelRanks
    memories: dict[str, ChannelRanks] = field(default_factory=dict)
    strengths: dict[str, float] = field(default_factory=dict)
    """By channel, from 0 to 1."""
    instructs: bool = False
    """A standing instruction that came from it is near the question."""
    match: float = 0
    """The weighed strengths."""
    signals: dict[str, float] = field(default_factory=dict)
    addressees: Set[int] = frozenset()
    """Those whom it addresses, in a session with more than two speakers."""
    answers: str | None = None
    """The id of the hit that it is a reply to."""

    @property
    def score(self) -> float:
        return self.match + weighed(self.signals)


def fuse(channels: Mapping[str, Sequence[Hit]], topic_keys: Sequence[str], depth: int) -> dict[str, FusedHit]:
    fused_hits: dict[str, FusedHit] = {}
    scores: dict[str, dict[str, float]] = {}
    for name, hits in channels.items():
        if name not in MEMORY_CHANNELS:
            scores[name] = {hit.id: hit.score for hit in hits}
            for rank, hit in enumerate(hits, 1):
                _note(fused_for(fused_hits, hit.id, hit).message, name, hit, rank)

    # A memory joins the source that the message channels liked best, whichever channel found it.
    liked = {id: 1 / min(fused.message.ranks.values()) for id, fused in fused_hits.items()}
    for name in filter(channels.__contains__, MEMORY_CHANNELS):
        scores[name] = {}
        for place, hit in enumerate(channels[name], 1):
            fused = fused_for(fused_hits, max(hit.features["sources"], key=lambda id: liked.get(id, 0)), hit)
            rank = _key_rank(hit, topic_keys) if name == "topic" else place
            _note(fused.memories.setdefault(hit.id, ChannelRanks()), name, hit, rank)
            if name == "vector" and hit.features.get("instruction"):
                fused.instructs = True
            score = 1 / rank if name == "topic" else hit.score
            scores[name][fused.id] = max(score, scores[name].get(fused.id, score))

    # What was given to `remember` is in no message channel, so its memory competes there in its place.
    for name, stand_in in _STAND_INS.items():
        if name in scores:
            scores[name] |= {id: score for id, score in scores.get(stand_in, {}).items() if id not in liked}

    nearest = max([_NO_COSINE, *(max(scores[name].values()) for name in _BY_QUESTION if scores.get(name))])
    for name, found in scores.items():
        # The best of a narrower search may still be far from the question.
        scale = max([0, *found.values()]) / nearest if name in _NARROWED else 1
        for id, strength in found.items() if name == "topic" else _graded(found, depth):
            fused_hits[id].strengths[name] = strength * scale
    for fused in fused_hits.values():
        fused.match = weighed(fused.strengths)
    return fused_hits


def fused_for(fused_hits: dict[str, FusedHit], message_id: str, hit: Hit) -> FusedHit:
    if message_id not in fused_hits:
        fused_hits[message_id] = FusedHit(message_id, cast(RankFeatures, hit.features), ChannelRanks())
    return fused_hits[message_id]


def shares_of_best(fused_hits: Mapping[str, FusedHit]) -> dict[str, float]:
    """Each hit's match, from 0 to 1."""
    best = max((fused.match for fused in fused_hits.values()), default=0) or 1
    return {id: fused.match / best for id, fused in fused_hits.items()}


def _graded(scores: Mapping[str, float], depth: int) -> Iterator[tuple[str, float]]:
    """Reciprocal rank, averaged with the share of the best score: rank alone hides a clear winner."""
    ranking = sorted(scores.items(), key=itemgetter(1), reverse=True)[:depth]
    if not ranking:
        return
    floor = ranking[-1][1] if len(ranking) == depth else 0
    spread = ranking[0][1] - floor
    rank = 1
    for place, (id, score) in enumerate(ranking, 1):
        if score < ranking[rank - 1][1]:
            rank = place
        share = max(0, score - floor) / spread if spread > 0 else 1
        yield id, (share + (RRF_CONSTANT + 1) / (RRF_CONSTANT + rank)) / 2


def _key_rank(hit: Hit, keys: Sequence[str]) -> int:
    return min(rank for rank, key in enumerate(keys, 1) if key in hit.features["keys"])


def _note(ranks: ChannelRanks, channel: str, hit: Hit, rank: int) -> None:
    ranks.ranks[channel] = rank
    if channel in _BY_QUESTION:
        ranks.cosine = hit.score
