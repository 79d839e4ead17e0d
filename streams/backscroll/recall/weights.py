"""The one table of weights. A candidate's score is the sum of each weight times a value from 0 to 1."""

WEIGHTS: dict[str, float] = {
    # Channels: how near the top of that search it came.
    "topic": 4,
    "text": 0.25,
    "vector": 0.25,
    "hyde": 1,
    "message_text": 2,
    "message_vector": 1.5,
    "speaker": 1.5,
    "period": 0.5,
    # What the hits around it lend.
    "reply": 2,
    "answer": 3,
    "neighbour": 0.75,
    "session": 2.5,
    # How it fits the question.
    "coverage": 1.5,
    "named": 2.5,
    "date": 3,
    "dated": 1.5,
    "instruction": 2,
    # What sort of message it is.
    "substance": 1.5,
    "opening": 0.75,
    "only_asks": -3,
    "assistant": -2,
    "machine": -5,
    "outdated": -2,
}


def weighed(values: dict[str, float]) -> float:
    return sum(WEIGHTS[name] * value for name, value in values.items())
