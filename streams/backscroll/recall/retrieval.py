"""Runs the channels and fuses their hits into candidates."""

from collections import defaultdict
from dataclasses import dataclass

from backscroll.inference.embedder import Embedder
from backscroll.ingest.rules import summarise
from backscroll.ingest.versions import status_at
from backscroll.model.clock import now_ms, sortable, to_ms
from backscroll.model.limits import EXCERPT_BYTES
from backscroll.model.memory import Candidate
from backscroll.model.requests import Recall
from backscroll.recall.analysis import Analysis
from backscroll.store import tags
from backscroll.store.collection import Collection
from backscroll.store.interface import Search, Vectors, Where
from backscroll.store.records import MemoryRecord, MessageRecord

WEIGHTS = {"topic": 3.0, "text": 1.0, "vector": 1.0, "hyde": 1.0, "message_text": 0.8, "message_vector": 0.8}
RRF_CONSTANT = 10
DEPTH = {"low": 50, "medium": 100, "high": 200}


@dataclass(frozen=True)
class Question:
    """What retrieval can prepare without the analysis, and so beside it."""

    request: Recall
    vector: Vectors


@dataclass(frozen=True)
class Evidence:
    candidate: Candidate
    record: MemoryRecord | MessageRecord
    relevant: bool
    """Whether it bears on the question closely enough to be quoted as an answer."""


async def prepare(records: Collection, request: Recall, embedder: Embedder) -> Question:
    return Question(request, await embedder.embed_query(request.query))


async def retrieve(
    records: Collection, question: Question, analysis: Analysis, embedder: Embedder
) -> list[Evidence]:
    """The best evidence, best first."""
    request = question.request
    moment = to_ms(request.as_of) if request.as_of else now_ms()
    before = sortable(moment + 1) if request.as_of else None
    depth = DEPTH[request.thinking_level]
    memories, messages = Where("memory", before=before), Where("message", before=before)
    searches = {
        "text": Search(memories, depth, terms=analysis.terms),
        "vector": Search(memories, depth, vector=question.vector),
        "message_text": Search(messages, depth, terms=analysis.terms),
        "message_vector": Search(messages, depth, vector=question.vector),
    }
    if analysis.topic_keys:
        keyed = Where("memory", [[tags.topic(key) for key in analysis.topic_keys]], before=before)
        searches["topic"] = Search(keyed, depth)
    if analysis.hypothetical_answer:
        searches["hyde"] = Search(
            memories, depth, vector=await embedder.embed_query(analysis.hypothetical_answer)
        )

    ranks: dict[str, dict[str, int]] = defaultdict(dict)
    for name, hits in zip(searches, await records.scope.search(list(searches.values())), strict=True):
        for rank, hit in enumerate(hits, 1):
            ranks[hit.id][name] = rank
    scores = {
        id: sum(WEIGHTS[c] / (RRF_CONSTANT + r) for c, r in found.items()) for id, found in ranks.items()
    }
    best = sorted(scores, key=scores.__getitem__, reverse=True)[: 2 * request.limit]
    found: dict[str, MemoryRecord | MessageRecord] = {
        **await records.get(MemoryRecord, best),
        **await records.get(MessageRecord, best),
    }

    evidence = []
    for id, record in found.items():
        if isinstance(record, MemoryRecord):
            if record.status == "forgotten":
                continue
            replaced = record.valid_to is not None and record.valid_to <= moment
            status = "superseded" if replaced else status_at(record.but(status="current"), moment)
            content, summary, sources = record.content, record.summary, [s.source() for s in record.sources]
        elif not record.visible:
            continue
        else:
            status, content, sources = "current", record.visible, [record.source()]
            summary = summarise(content)
        candidate = Candidate(
            id=id,
            kind="memory" if isinstance(record, MemoryRecord) else "message",
            summary=summary,
            content=content.encode()[:EXCERPT_BYTES].decode(errors="ignore"),
            session_id=sources[0].session_id,
            score=scores[id] * (1 if status == "current" else 0.3),
            channels=ranks[id],
            status=status,
            sources=sources,
        )
        evidence.append(
            Evidence(candidate, record, bool(ranks[id].keys() & {"topic", "text", "message_text"}))
        )
    return sorted(evidence, key=lambda item: -item.candidate.score)[: request.limit]
