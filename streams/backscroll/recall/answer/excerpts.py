"""The words of a piece of evidence that an answer has room for."""

from collections.abc import Collection
from itertools import pairwise

from backscroll.language.dates import annotate_dates
from backscroll.language.matching import QueryTerms
from backscroll.language.sentences import passage_spans, sentence_spans
from backscroll.model.memory import Candidate

_PIECE_CHARACTERS = 300
_GAP = " … "


def dated_text(candidate: Candidate) -> str:
    """A memory's dates were resolved when it was made."""
    if candidate.kind == "memory":
        return candidate.content
    return annotate_dates(candidate.content, candidate.sources[0].timestamp)


def shortened(text: str, terms: Collection[str], characters: int) -> str:
    """The sentences with most of the terms, then their neighbours, in their own order."""
    if len(text) <= characters:
        return text
    pieces = [
        text[start + first : start + last].strip()
        for start, end in sentence_spans(text)
        for first, last in passage_spans(text[start:end], min(_PIECE_CHARACTERS, characters))
    ]
    query_terms = QueryTerms(terms)
    hits = [len(query_terms.found_in(piece)) for piece in pieces]
    chosen, room = [], characters + len(_GAP)
    for index in sorted(range(len(pieces)), key=lambda i: (-hits[i], -max(hits[max(i - 1, 0) : i + 2]))):
        if (size := len(pieces[index]) + len(_GAP)) <= room:
            chosen.append(index)
            room -= size
    chosen.sort()
    gaps = ["", *(" " if b == a + 1 else _GAP for a, b in pairwise(chosen))]
    return "".join(gap + pieces[index] for gap, index in zip(gaps, chosen, strict=False))
