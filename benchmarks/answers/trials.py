"""Questions that have been put to a profile once, so that any weights can be tried on what was found."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

from backscroll import Client
from backscroll.client.embedded import EmbeddedTransport
from backscroll.engine import Engine
from backscroll.model.ids import ProfileRef
from backscroll.model.requests import Recall
from backscroll.recall.answer.quote import quote
from backscroll.recall.rank.cues import Cues
from backscroll.recall.rank.loading import LoadedHit
from backscroll.recall.rank.relevance import CONFIDENCE
from backscroll.recall.retrieval import present, rank
from backscroll.recall.search.analysis import analyse_lexically
from backscroll.recall.search.question import prepare
from backscroll.settings import Settings
from backscroll.store.records import MemoryRecord
from backscroll.store.sqlite import SqliteStore
from benchmarks.retrieval.__main__ import KEPT_NAMESPACE
from benchmarks.retrieval.exams import Exam, Question
from benchmarks.retrieval.scores import CITED_MESSAGES, Attempt
from benchmarks.retrieval.sitting import cited_messages, study

TODAY = datetime.now(UTC)


@dataclass(frozen=True)
class Trial:
    question: Question
    ranked: Sequence[tuple[LoadedHit, float]]
    cues: Cues

    def examples(self) -> Iterator[tuple[dict[str, float], bool]]:
        """The first hits' cues, and whether to speak. Beside evidence, other hits may be right too."""
        hits = [hit for hit, _ in self.ranked if not (self.cues.rules_out(hit) or self.cues.only_asks(hit))]
        for hit in hits[:CITED_MESSAGES]:
            origins = hit.record.sources if isinstance(hit.record, MemoryRecord) else [hit.record]
            is_evidence = any(origin.external_id in self.question.evidence for origin in origins)
            if is_evidence or not self.question.evidence:
                yield self.cues(hit), is_evidence

    def attempt(self) -> Attempt:
        evidence, text = present(self.ranked, self.cues), self.question.text
        answer = quote(Recall(query=text), analyse_lexically(text, TODAY), evidence, TODAY)
        cited = cited_messages([item.candidate for item in evidence], answer.citations)
        return Attempt(self.question, [], 0, 0, answer.text, cited=cited)


async def trials_of(name: str, exams: Sequence[Exam], settings: Settings) -> list[Trial]:
    """`name` is the set's, under which `benchmarks.retrieval --home` keeps its profiles too."""
    refs = [ProfileRef(KEPT_NAMESPACE, f"{name} {exam.name}") for exam in exams]
    async with Client(EmbeddedTransport(settings), KEPT_NAMESPACE) as client:
        for ref, exam in zip(refs, exams, strict=True):
            await study(client.profile(ref.name), exam)
    engine = await Engine.open(settings, SqliteStore(settings.home))
    try:
        return [
            await _trial(engine, ref, question)
            for ref, exam in zip(refs, exams, strict=True)
            for question in exam.questions
        ]
    finally:
        await engine.close()


async def _trial(engine: Engine, ref: ProfileRef, asked: Question) -> Trial:
    records, embedder = engine.stages.profile(ref).records, engine.services.embedder
    question = await prepare(records, Recall(query=asked.text, reference_date=asked.asked_at), embedder)
    analysis = analyse_lexically(asked.text, asked.asked_at or TODAY)
    return Trial(asked, *await rank(records, question, analysis, embedder, question.request.limit))


@contextmanager
def confidence_of(weights: Mapping[str, float]) -> Iterator[None]:
    in_use = dict(CONFIDENCE)
    CONFIDENCE.update(weights)
    try:
        yield
    finally:
        CONFIDENCE.update(in_use)
