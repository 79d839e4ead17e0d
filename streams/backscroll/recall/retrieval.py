"""Retrieval in three round trips: the channels, the replies to their best hits, and the best records."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from operator import attrgetter

from backscroll.inference.embedder import Embedder
from backscroll.language.matching import QueryTerms
from backscroll.model.memory import Candidate
from backscroll.recall.rank import candidates, signals
from backscroll.recall.rank.fusion import FusedHit, fuse, fused_for
from backscroll.recall.rank.loading import load_hits
from backscroll.recall.rank.relevance import Relevance
from backscroll.recall.search import channels
from backscroll.recall.search.analysis import Analysis
from backscroll.recall.search.question import Question, prepare
from backscroll.store.collection import Collection
from backscroll.store.records import MemoryRecord, MessageRecord

__all__ = ["Question", "RankedHit", "prepare", "retrieve"]

# As shares of the channels' depth.
EXPANDED = 0.3
LOADED = 0.5
# Folding and deletions leave fewer candidates than there were hits.
SPARE_HITS = 10
REPEATS_SHOWN = 3


@dataclass(frozen=True)
class RankedHit:
    candidate: Candidate
    record: MemoryRecord | MessageRecord
    relevant: bool
    """Whether it bears on the question closely enough to be quoted as an answer."""


async def retrieve(
    records: Collection, question: Question, analysis: Analysis, embedder: Embedder
) -> list[RankedHit]:
    """The best evidence, best first."""
    request = question.request
    depth = channels.depth(request)
    by_channel = await channels.search_channels(records, question, analysis, embedder)
    fused_hits = fuse(by_channel, analysis.topic_keys, depth)

    expanded = _best(fused_hits.values(), "match", int(depth * EXPANDED))
    for reply in await channels.search_replies(records, request, [fused.id for fused in expanded]):
        fused_for(fused_hits, reply.id, reply)
    signals.add_context_signals(fused_hits)
    signals.add_feature_signals(fused_hits, question, analysis)

    best = _best(fused_hits.values(), "score", max(int(depth * LOADED), request.limit + SPARE_HITS))
    query_terms = QueryTerms(question.subject_terms(analysis.terms))
    loaded = await load_hits(records, best, request, query_terms)
    candidates.add_text_signals(loaded, question, query_terms)
    is_relevant = Relevance(question, query_terms, loaded)
    return [
        RankedHit(candidates.to_candidate(hit, score), hit.record, is_relevant(hit))
        for hit, score in islice(candidates.ranked(loaded), request.limit)
    ]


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
