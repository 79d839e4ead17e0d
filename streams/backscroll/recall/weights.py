"""The one table of weights. A candidate's score is the sum of each weight times a value from 0 to 1.

`python -m benchmarks.retrieval.fit` fits them, but for those that no exam puts to the test.
"""

from operator import mul

WEIGHTS: dict[str, float] = {
    # Channels: how near the top of that search it came.
    "topic": 4,
    "text": 0.4,
    "vector": 0.9,
    "hyde": 1,
    "message_text": 0.7,
    "message_vector": 0.8,
    "speaker": 2.3,
    "period": 1,
    # What the hits around it lend.
    "reply": 2.2,
    "answer": 0.5,
    "addressed": 4.7,
    "follow_up": 2.1,
    "resolved": 2.3,
    "context": 1.3,
    "neighbour": 1.2,
    "session": 2.7,
    # How it fits the question.
    "coverage": 1.6,
    "named": 3,
    "date": 4,
    "dated": 1.5,
    "instruction": 3.9,
    # What sort of message it is.
    "substance": 0.8,
    "report": 0.7,
    "opening": 0.8,
    "only_asks": -1.6,
    "assistant": -3.2,
    "machine": -5,
    "outdated": -2,
}


def weighed(values: dict[str, float]) -> float:
    total: float = sum(map(mul, map(WEIGHTS.__getitem__, values), values.values()))
    return total
