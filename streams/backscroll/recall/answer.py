"""The answer with no model: the best evidence, quoted with its author and date."""

from collections.abc import Sequence
from dataclasses import dataclass

from backscroll.model.requests import ResponseLength
from backscroll.recall.retrieval import Evidence

QUOTES: dict[ResponseLength, int] = {"short": 1, "medium": 1, "long": 3}


@dataclass(frozen=True)
class Answer:
    text: str = ""
    citations: tuple[str, ...] = ()


def quote(evidence: Sequence[Evidence], length: ResponseLength) -> Answer:
    usable = [item.candidate for item in evidence if item.relevant and item.candidate.status == "current"]
    best = usable[: QUOTES[length]]
    lines = []
    for candidate in best:
        source = candidate.sources[0]
        said = ", ".join(filter(None, [source.author, source.timestamp.date().isoformat()]))
        lines.append(f"“{candidate.content}” ({said})")
    return Answer("\n".join(lines), tuple(candidate.id for candidate in best))
