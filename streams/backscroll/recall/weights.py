"""The one table of weights. A candidate's score is the sum of each weight times a value from 0 to 1."""

from operator import mul

WEIGHTS: dict[str, float] = {
    # Channels: how near the top of that search it came.
    "topic": 4,
    "text": 0.25,
    "vector": 0.5,
    "hyde": 1,
    "message_text": 1.25,
    "message_vector": 0.75,
    "speaker": 1.5,
    "period": 0.5,
    # What the hits around it lend.
    "reply": 2.5,
    "answer": 2,
    "neighbour": 1.25,
    "session": 3,
    # How it fits the question.
    "coverage": 1.5,
    "named": 2.5,
    "mention": 1.5,
    "date": 3.5,
    "dated": 1.5,
    "instruction": 2.5,
    # What sort of message it is.
    "substance": 1,
    "opening": 0.75,
    "only_asks": -3,
    "assistant": -2,
    "machine": -5,
    "outdated": -2,
}


def weighed(values: dict[str, float]) -> float:
    total: float = sum(map(mul, map(WEIGHTS.__getitem__, values), values.values()))
    return total
