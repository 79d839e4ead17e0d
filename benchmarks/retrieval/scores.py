"""What is measured for each question, and the tables made of it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median

from benchmarks.retrieval.exams import Question

DEPTHS = (5, 10, 20)
HEADLINE_DEPTH = 10
CITED_MESSAGES = 3


@dataclass(frozen=True)
class Attempt:
    question: Question
    sources: Sequence[str | None]
    """The external id of each distinct source message, in rank order."""
    context_characters: int
    """Of the first ten candidates."""
    seconds: float
    answer: str | None = None
    """None from a system that gives no answers."""
    correct: bool | None = None
    """The judge's verdict, if there was one."""
    cited: Sequence[str | None] = ()
    """The external ids of the messages that the answer cites, in its order."""

    @property
    def quotes_evidence(self) -> bool:
        return bool(self.answer) and not self.question.evidence.isdisjoint(self.cited[:CITED_MESSAGES])

    def recall(self, depth: int) -> float:
        return len(self.question.evidence.intersection(self.sources[:depth])) / len(self.question.evidence)


def recall_at(attempts: Iterable[Attempt], depth: int) -> float | None:
    return _mean([attempt.recall(depth) for attempt in attempts if attempt.question.evidence])


def by_kind(attempts: Sequence[Attempt]) -> str:
    kinds = sorted({attempt.question.kind for attempt in attempts})
    groups = {kind: [a for a in attempts if a.question.kind == kind] for kind in kinds} | {"all": attempts}
    columns: dict[str, Callable[[Sequence[Attempt]], object]] = {
        "Questions": len,
        **{f"Recall@{k}": lambda some, k=k: recall_at(some, k) for k in DEPTHS},
        "Context, characters": lambda some: round(fmean(a.context_characters for a in some)),
        "p50, ms": lambda some: f"{1000 * median(a.seconds for a in some):.1f}",
        "p95, ms": lambda some: f"{1000 * sorted(a.seconds for a in some)[len(some) * 95 // 100]:.1f}",
        "Answered": lambda some: _mean([bool(a.answer) for a in some if a.answer is not None]),
        "Precision": lambda some: _mean([a.quotes_evidence for a in some if a.answer]),
        "Answered right": lambda some: _mean(
            [a.quotes_evidence for a in some if a.question.evidence and a.answer is not None]
        ),
        "Judged correct": lambda some: _mean([a.correct for a in some if a.correct is not None]),
    }
    shown = {name: measure for name, measure in columns.items() if measure(attempts) is not None}
    rows = [[kind, *(measure(some) for measure in shown.values())] for kind, some in groups.items()]
    return table(["Kind", *shown], rows)


def ablation(whole: Sequence[Attempt], without: Mapping[str, Sequence[Attempt]]) -> str:
    baseline = recall_at(whole, HEADLINE_DEPTH) or 0
    scores = {name: recall_at(attempts, HEADLINE_DEPTH) or 0.0 for name, attempts in without.items()}
    rows = [[name, score, f"{score - baseline:+.3f}"] for name, score in scores.items()]
    return table(["Without", f"Recall@{HEADLINE_DEPTH}", "Change"], rows)


def _mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None


def table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [heads, ["---"] * len(heads), *([_cell(value) for value in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell(value: object) -> str:
    return "" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
