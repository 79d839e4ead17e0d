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
    "message_vector": 0.7,
    "speaker": 2.4,
    "period": 0.6,
    # What the hits around it lend.
    "reply": 2.1,
    "answer": 1.5,
    "addressed": 4.7,
    "follow_up": 1.8,
    "resolved": 2.3,
    "context": 1.1,
    "neighbour": 1.3,
    "session": 2.4,
    # How it fits the question.
    "coverage": 1.7,
    "named": 2.8,
    "date": 3.9,
    "dated": 1.4,
    "instruction": 4.1,
    # What sort of message it is.
    "substance": 0.6,
    "report": 0.8,
    "opening": 0.7,
    "only_asks": -1.5,
    "assistant": -2.6,
    "machine": -5,
    "outdated": -2.0,
}


def weighed(values: dict[str, float]) -> float:
    total: float = sum(map(mul, map(WEIGHTS.__getitem__, values), values.values()))
    return total
