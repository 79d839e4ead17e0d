"""Logistic regression from cues to whether a hit should be quoted."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from backscroll.recall.rank.relevance import CONFIDENCE
from benchmarks.answers.trials import Trial

NAMES = list(CONFIDENCE)
# A set with fewer examples of a kind than this has less than half a say in it.
HALF_SAY_EXAMPLES = 100
# The first questions of a new user are most like these.
SAY = {"fitted en": 4.0}
# How much worse it is to bluff than to stay silent.
BLUFF_COST = 1.8
BLUFF_COSTS = {"near miss": 3.0}
RIDGE = 0.0002
ROUNDS = 12


@dataclass(frozen=True)
class Sample:
    values: np.ndarray
    """By example and cue."""
    labels: np.ndarray
    stakes: np.ndarray


def sample_of(name: str, trials: Sequence[Trial]) -> Sample:
    examples = [(*example, trial.question.kind) for trial in trials for example in trial.examples()]
    values = np.array([[cues[cue] for cue in NAMES] for cues, _, _ in examples], float).reshape(
        -1, len(NAMES)
    )
    labels = np.array([label for _, label, _ in examples], bool)
    # Sets differ in size, and in how many of their questions have an answer.
    alike = np.where(labels, labels.sum(), (~labels).sum())
    costs = np.array([1 if label else BLUFF_COSTS.get(kind, BLUFF_COST) for _, label, kind in examples])
    return Sample(values, labels, SAY.get(name, 1) * costs / (alike + HALF_SAY_EXAMPLES))


def fit(samples: Iterable[Sample]) -> dict[str, float]:
    columns = zip(*((sample.values, sample.labels, sample.stakes) for sample in samples), strict=True)
    values, labels, stakes = map(np.concatenate, columns)
    stakes = stakes / stakes.sum()
    weights = np.zeros(len(NAMES))
    for _ in range(ROUNDS):
        chances = 1 / (1 + np.exp(-values @ weights))
        gradient = RIDGE * weights + (stakes * (chances - labels)) @ values
        curvature = RIDGE * np.eye(len(NAMES)) + (values.T * stakes * chances * (1 - chances)) @ values
        weights -= np.linalg.solve(curvature, gradient)
    return dict(zip(NAMES, weights.round(1).tolist(), strict=True))
