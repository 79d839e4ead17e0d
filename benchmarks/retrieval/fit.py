"""Fit the ranking weights over several sets of exams, and score each set with that set left out.

It prints the table for streams/backscroll/recall/weights.py. The weights also decide which hits are expanded
and loaded, so after a large change, run it once more.
"""

import argparse
import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from backscroll import Client
from backscroll.client.embedded import EmbeddedTransport
from backscroll.engine import Engine
from backscroll.model.ids import ProfileRef
from backscroll.model.requests import Recall
from backscroll.recall.retrieval import score_hits
from backscroll.recall.search.analysis import analyse_lexically
from backscroll.recall.search.question import prepare
from backscroll.recall.weights import WEIGHTS
from backscroll.settings import Settings
from backscroll.store.records import MessageRecord
from backscroll.store.sqlite import SqliteStore
from benchmarks.retrieval.__main__ import CREDITS, KEPT_NAMESPACE
from benchmarks.retrieval.exams import Question, read_exams
from benchmarks.retrieval.scores import CITED_MESSAGES, HEADLINE_DEPTH, table
from benchmarks.retrieval.sitting import study

NAMES = list(WEIGHTS)
# The exams have no model or system messages, and seldom ask what a key or a bare question names exactly.
FIXED = ("topic", "hyde", "answer", "machine", "outdated")
HITS = 50
# A set of few questions says less, and one of many must not drown the others.
FULL_SAY_QUESTIONS = 300
RIDGE = 0.001
ROUNDS = 15
STEP = 0.6

_RANKS = np.arange(HITS) + 0.5
# What a rank is worth: being among the first ten, and a little more for being among those that are quoted.
GAINS = 1 / (1 + np.exp((_RANKS - HEADLINE_DEPTH) / 3)) + 0.4 / (1 + np.exp(_RANKS - CITED_MESSAGES))


@dataclass(frozen=True)
class Sample:
    """The loaded hits of a set's questions."""

    values: np.ndarray
    """By question, hit and weight."""
    labels: np.ndarray
    """By question and hit: 1 for evidence, 0 for another message, -1 where there were fewer hits."""
    evidence: np.ndarray
    """How many messages each question has as evidence."""

    def scores(self, weights: np.ndarray) -> np.ndarray:
        return np.where(self.labels >= 0, self.values @ weights, -np.inf)

    def recall(self, weights: np.ndarray) -> float:
        first = np.argsort(-self.scores(weights), axis=1)[:, :HEADLINE_DEPTH]
        return float(((np.take_along_axis(self.labels, first, 1) == 1).sum(1) / self.evidence).mean())

    def pairs(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each piece of evidence less each other hit of its question, and how much their order matters."""
        gains = GAINS[np.argsort(np.argsort(-self.scores(weights), axis=1), axis=1)]
        question, right, wrong = np.nonzero((self.labels == 1)[:, :, None] & (self.labels == 0)[:, None, :])
        stakes = np.abs(gains[question, right] - gains[question, wrong]) / self.evidence[question]
        differences = self.values[question, right] - self.values[question, wrong]
        return differences, stakes / max(len(self.evidence), FULL_SAY_QUESTIONS) / 2


def fit(samples: Sequence[Sample]) -> np.ndarray:
    """LambdaRank on a linear score: logistic regression on pairs, weighted by what a swap would change."""
    free = np.array([name not in FIXED for name in NAMES])
    weights = np.where(free, 0.0, list(WEIGHTS.values()))
    for _ in range(ROUNDS):
        differences, stakes = map(np.concatenate, zip(*(s.pairs(weights) for s in samples), strict=True))
        wrong = 1 / (1 + np.exp(differences @ weights))
        moved = differences[:, free]
        gradient = RIDGE * weights[free] - (stakes * wrong) @ moved
        curvature = RIDGE * np.eye(free.sum()) + (moved.T * stakes * wrong * (1 - wrong)) @ moved
        weights[free] -= STEP * np.linalg.solve(curvature, gradient)
    return weights


async def sample_of(path: Path, settings: Settings) -> Sample:
    asked: list[tuple[ProfileRef, Question]] = []
    async with Client(EmbeddedTransport(settings), KEPT_NAMESPACE) as client:
        for exam in read_exams(path):
            ref = ProfileRef(KEPT_NAMESPACE, f"{path.name} {exam.name}")
            await study(client.profile(ref.name), exam)
            asked += [(ref, question) for question in exam.questions if question.evidence]

    values, labels = np.zeros((len(asked), HITS, len(NAMES))), np.full((len(asked), HITS), -1)
    engine = await Engine.open(settings, SqliteStore(settings.home))
    try:
        for row, (ref, question) in enumerate(asked):
            for place, (external_id, signals) in enumerate(await _hits(engine, ref, question)):
                values[row, place] = [signals.get(name, 0) for name in NAMES]
                labels[row, place] = external_id in question.evidence
    finally:
        await engine.close()
    return Sample(values, labels, np.array([len(question.evidence) for _, question in asked]))


async def _hits(
    engine: Engine, ref: ProfileRef, asked: Question
) -> list[tuple[str | None, dict[str, float]]]:
    records, embedder = engine.stages.profile(ref).records, engine.services.embedder
    question = await prepare(records, Recall(query=asked.text, reference_date=asked.asked_at), embedder)
    analysis = analyse_lexically(asked.text, asked.asked_at or datetime.now(UTC))
    hits = {hit.fused.id: hit.fused for hit in await score_hits(records, question, analysis, embedder, HITS)}
    messages = await records.get(MessageRecord, hits)
    return [(messages[id].external_id, fused.strengths | fused.signals) for id, fused in hits.items()]


async def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.retrieval.fit", description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path, metavar="SET", help="two or more")
    parser.add_argument("--home", type=Path, required=True, help="where to keep the ingested exams")
    options = parser.parse_args(arguments)
    if len(options.sets) < 2:
        parser.error("leaving a set out needs two or more")
    samples = {path.name: await sample_of(path, Settings.load(home=options.home)) for path in options.sets}

    in_use, fitted = np.array(list(WEIGHTS.values())), fit(list(samples.values()))
    rows = []
    for name, sample in samples.items():
        unseen = fit([other for other in samples.values() if other is not sample])
        rows.append([name, len(sample.evidence), *map(sample.recall, (in_use, fitted, unseen))])
    print(table(["Recall@10", "Questions", "Weights in use", "Fitted on all", "Fitted on the others"], rows))
    print("", *(f'"{name}": {weight:.1f},' for name, weight in zip(NAMES, fitted, strict=True)), sep="\n")
    print(f"\n{CREDITS}")


if __name__ == "__main__":
    asyncio.run(main())
