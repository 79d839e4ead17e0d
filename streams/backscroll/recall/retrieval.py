"""Retrieval in three round trips: the channels, the replies to their best hits, and the best records."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from operator import attrgetter

from backscroll.inference.embedder import Embedder
from backscroll.language.matching import Wanted
from backscroll.model.memory import Candidate
from backscroll.recall.rank import candidates, signals
from backscroll.recall.rank.fusion import Lead, fuse, lead_for
from backscroll.recall.rank.loading import read
from backscroll.recall.rank.relevance import Relevance
from backscroll.recall.search import channels
from backscroll.recall.search.analysis import Analysis
from backscroll.recall.search.question import Question, prepare
from backscroll.store.collection import Collection
from backscroll.store.records import MemoryRecord, MessageRecord

__all__ = ["Evidence", "Question", "prepare", "retrieve"]

# As shares of the channels' depth.
LENDERS = 0.3
LOADED = 0.5
# Folding and deletions leave fewer candidates than there were leads.
SPARE_LEADS = 10
REPEATS_SHOWN = 3


@dataclass(frozen=True)
class Evidence:
    candidate: Candidate
    record: MemoryRecord | MessageRecord
    relevant: bool
    """Whether it bears on the question closely enough to be quoted as an answer."""


async def retrieve(
    records: Collection, question: Question, analysis: Analysis, embedder: Embedder
) -> list[Evidence]:
    """The best evidence, best first."""
    request = question.request
    depth = channels.depth(request)
    hits = await channels.search_channels(records, question, analysis, embedder)
    leads = fuse(hits, analysis.topic_keys, depth)

    lenders = _best(leads.values(), "match", int(depth * LENDERS))
    for reply in await channels.search_replies(records, request, [lead.id for lead in lenders]):
        lead_for(leads, reply.id, reply)
    signals.lend(leads)
    signals.read_cards(leads, question, analysis)

    best = _best(leads.values(), "score", max(int(depth * LOADED), request.limit + SPARE_LEADS))
    wanted = Wanted(question.subject_terms(analysis.terms))
    readings = await read(records, best, request, wanted)
    candidates.read_words(readings, question, wanted)
    is_relevant = Relevance(question, wanted, readings)
    return [
        Evidence(candidates.present(reading, score), reading.record, is_relevant(reading))
        for reading, score in islice(candidates.ranked(readings), request.limit)
    ]


def _best(leads: Iterable[Lead], by: str, count: int) -> list[Lead]:
    """Among equals the latest, and only a few that say the very same."""
    measure = attrgetter(by)
    repeats: dict[int, int] = defaultdict(int)
    best: list[Lead] = []
    for lead in sorted(leads, key=lambda lead: (measure(lead), lead.card["at"]), reverse=True):
        repeats[lead.card["checksum"]] += 1
        if repeats[lead.card["checksum"]] <= REPEATS_SHOWN:
            best.append(lead)
            if len(best) == count:
                break
    return best
