"""A memory in the making: some words, and the lines that they rest on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from backscroll.language.terms import query_terms
from backscroll.pipeline.extract.transcript import Line
from backscroll.store.records import Citation, MessageRecord

_TERMS_TO_RELOCATE = 2


@dataclass(frozen=True)
class Finding:
    content: str
    lines: Sequence[Line]
    """In order, and at least one."""
    inert: bool = False
    """It only reports what someone typed, so it neither restates nor replaces another memory."""

    @property
    def message(self) -> MessageRecord:
        """The source that dates it."""
        return self.lines[-1].message

    @property
    def from_assistant(self) -> bool:
        return all(line.message.role == "assistant" for line in self.lines)

    @property
    def citations(self) -> tuple[Citation, ...]:
        """Neighbouring sentences of a message make one span."""
        cited: list[Citation] = []
        for previous, line in zip((None, *self.lines), self.lines, strict=False):
            joined = previous and previous.message is line.message and previous.number + 1 == line.number
            start = cited.pop().span[0] if joined else line.span[0]
            cited.append(line.message.cite((start, line.span[1])))
        return tuple(cited)


def located(content: str, numbers: Iterable[int], shown: Sequence[Line]) -> Finding | None:
    """Keeps the cited lines that exist. If none does, it takes the line that shares most words, if any."""
    wanted = set(numbers)
    lines = [line for line in shown if line.number in wanted]
    if not lines:
        terms = set(query_terms(content))
        shared = [len(terms.intersection(query_terms(line.text))) for line in shown]
        lines = [shown[shared.index(max(shared))]] if max(shared) >= _TERMS_TO_RELOCATE else []
    return Finding(content, lines) if content and lines else None
