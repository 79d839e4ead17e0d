"""Retrieval in three round trips: the channels, the exchanges of their best hits, and the best records."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from operator import attrgetter

from backscroll.inference.embedder import SearchEmbedder
from backscroll.language.matching import QueryTerms
from backscroll.model.memory import Candidate
from backscroll.model.requests import Recall
from backscroll.recall.rank import candidates, signals
from backscroll.recall.rank.closeness import scale_for
from backscroll.recall.rank.cues import Cues
from backscroll.recall.rank.exchanges import Speakers, add_exchange_signals
from backscroll.recall.rank.fusion import FusedHit, fuse, fused_for
from backscroll.recall.rank.loading import LoadedHit, load_hits
from backscroll.recall.rank.relevance import Verdict, judge
from backscroll.recall.search import channels
from backscroll.recall.search.analysis import Analysis
from backscroll.recall.search.exchanges import search_around
from backscroll.recall.search.question import Question, prepare
from backscroll.store.collection import Collection
from backscroll.store.records import MemoryRecord, MessageRecord

__all__ = ["Question", "RankedHit", "prepare", "retrieve"]

# As shares of the channels' depth.
EXPANDED = 0.3
ANCHORS = 0.16
LOADED = 0.5
# Folding and deletions leave fewer candidates than there were hits.
SPARE_HITS = 10
REPEATS_SHOWN = 3


@dataclass(frozen=True)
class RankedHit:
    candidate: Candidate
    record: MemoryRecord | MessageRecord
    verdict: Verdict


async def retrieve(
    records: Collection, question: Question, analysis: Analysis, embedder: SearchEmbedder | None
) -> list[RankedHit]:
    """The best evidence, best first."""
    return present(*await rank(records, question, analysis, embedder, question.request.limit))


async def rank(
    records: Collection, question: Question, analysis: Analysis, embedder: SearchEmbedder | None, limit: int
) -> tuple[list[tuple[LoadedHit, float]], Cues]:
    """The best hits with their scores, and what tells whether they answer."""
    request = question.request
    count = max(int(channels.depth(request) * LOADED), limit + SPARE_HITS)
    loaded = await score_hits(records, question, analysis, embedder, count)
    query_terms = QueryTerms(question.subject_terms(analysis.terms))
    cues = Cues(question, query_terms, loaded, await scale_for(embedder, question.vector))
    return list(islice(candidates.ranked(loaded), limit)), cues


def present(ranked: Sequence[tuple[LoadedHit, float]], cues: Cues) -> list[RankedHit]:
    return [
        RankedHit(candidates.to_candidate(hit, score, relevant=verdict.relevant), hit.record, verdict)
        for (hit, score), verdict in zip(ranked, judge([hit for hit, _ in ranked], cues), strict=True)
    ]


async def score_hits(
    records: Collection, question: Question, analysis: Analysis, embedder: SearchEmbedder | None, count: int
) -> list[LoadedHit]:
    """About `count` of the best hits, loaded and with all their signals."""
    request = question.request
    by_channel = await channels.search_channels(records, question, analysis, embedder)
    fused_hits = fuse(by_channel, analysis.topic_keys, channels.depth(request))
    await _add_exchanges(records, request, fused_hits)
    signals.add_feature_signals(fused_hits, question, analysis)

    query_terms = QueryTerms(question.subject_terms(analysis.terms))
    loaded = await load_hits(records, _best(fused_hits.values(), "score", count), request, query_terms)
    candidates.add_text_signals(loaded, question, query_terms)
    return loaded


async def _add_exchanges(records: Collection, request: Recall, fused_hits: dict[str, FusedHit]) -> None:
    depth = channels.depth(request)
    best = _best(fused_hits.values(), "match", int(depth * EXPANDED))
    # In a dialogue the next lines are the exchange. In a crowd it has to be looked for by name.
    speakers = Speakers(fused.features for fused in fused_hits.values())
    anchors = {
        fused.id: fused.features
        for fused in best[: int(depth * ANCHORS)]
        if "name" in fused.features and speakers.is_crowded(fused.features)
    }
    replies, around = await search_around(records, request, [fused.id for fused in best], anchors)
    for reply in replies:
        fused_for(fused_hits, reply.id, reply)
    add_exchange_signals(fused_hits, around)


def _best(fused_hits: Iterable[FusedHit], by: str, count: int) -> list[FusedHit]:
    """Among equals the latest, and only a few that say the very same."""
    measure = attrgetter(by)
    repeats: dict[int, int] = defaultdict(int)
    best: list[FusedHit] = []
    for fused in sorted(fused_hits, key=lambda fused: (measure(fused), fused.features["at"]), reverse=True):
        repeats[fused.features["checksum"]] += 1
        if repeats[fused.features["checksum"]] <= REPEATS_SHOWN:
            best.append(fused)
            if len(best) == count:
                break
    return best
