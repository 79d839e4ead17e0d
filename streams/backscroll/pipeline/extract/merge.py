"""Merges findings that say the same, so that the verifier is not paid to. In doubt, both stay."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from backscroll.language.folding import fold
from backscroll.language.matching import stem
from backscroll.language.terms import normalised
from backscroll.pipeline.extract.finding import Finding

# Far fewer than the stop words, among which "not", "before" and "was" change what a sentence says.
_FILLER = {"a", "an", "the", "is", "are", "has", "have", "of", "and", "also", "el", "la", "de", "y", "e", "o"}
_POSSESSIVE = re.compile(r"['’]s\b")
_NAME_OR_NUMBER = re.compile(r"\b[A-ZÀ-Þ\d]\w*")


@dataclass(frozen=True)
class _Gist:
    finding: Finding
    words: frozenset[str]
    names: Sequence[str]
    """In order, which tells "Ana owes Bo" from "Bo owes Ana"."""
    lines: frozenset[int]

    @classmethod
    def of(cls, finding: Finding) -> Self:
        words = normalised(_POSSESSIVE.sub("", finding.content)).split()
        names = dict.fromkeys(map(fold, _NAME_OR_NUMBER.findall(finding.content)))
        return cls(
            finding,
            frozenset(stem(word) for word in words if word not in _FILLER),
            [name for name in names if name not in _FILLER],
            frozenset(line.number for line in finding.lines),
        )

    def is_within(self, other: Self) -> bool:
        if self.lines.isdisjoint(other.lines) or not self.words <= other.words:
            return False
        return [n for n in self.names if n in other.names] == [n for n in other.names if n in self.names]


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """In the order said. Of rewordings the first stays, and single facts stay in place of their compound."""
    distinct: dict[tuple[str, str], Finding] = {}
    for finding in findings:
        distinct.setdefault((normalised(finding.content), finding.message.id), finding)
    gists: list[_Gist] = []
    for gist in map(_Gist.of, distinct.values()):
        if not any(gist.words == other.words and gist.is_within(other) for other in gists):
            gists.append(gist)
    kept = (gist.finding for gist in gists if not _is_compound(gist, gists))
    return sorted(kept, key=lambda finding: (finding.message.order, finding.lines[-1].number))


def _is_compound(gist: _Gist, others: Sequence[_Gist]) -> bool:
    parts = [other.words for other in others if other.words < gist.words and other.is_within(gist)]
    return bool(parts) and gist.words == frozenset().union(*parts)
