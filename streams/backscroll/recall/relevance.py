"""Whether evidence bears on the question closely enough to be quoted as its answer."""

from backscroll.recall.reading import Reading


def is_relevant(reading: Reading) -> bool:
    return reading.lead.signals.get("coverage", 0) + reading.found.cosine > 0.8
