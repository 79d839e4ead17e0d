"""Where sentences and passages begin and end."""

import re
import textwrap
from bisect import bisect_right
from collections.abc import Iterator

from backscroll.language.stopwords import word_set

Span = tuple[int, int]

SUMMARY_CHARACTERS = 200

# A block that is never closed runs to the end, as in Markdown.
_FENCED = re.compile(r"```.*?(?:```+|\Z)|^[ \t]{0,3}~~~+\w*\r?\n.*?(?:~~~+|\Z)", re.DOTALL | re.MULTILINE)
_LINE = re.compile(r"[^\r\n\u2028\u2029]+")
_LIST_MARKER = re.compile(r"\s*+(?:[-*+•–]|\d{1,3}[.)])\s+")
_ENDING = re.compile(r"""(?<![.!?…])([.!?…]++)["'”’)\]*_]*+(?=\s+(\S))|[。！？।؟]++[」』”’）]*+""")
_LAST_WORD = re.compile(r"(?<![\w.'’/-])[^\W\d_][\w.]*\Z")
_LONGEST_ABBREVIATION = 8
_NEVER_LAST = word_set("mr mrs ms dr dra prof sr sra srta st mt vs cf e.g i.e approx p.ej")
_SOMETIMES_LAST = word_set("""
    etc inc ltd co corp jr dept est fig vol ver ave a.m p.m u.s u.k ph.d
    jan feb mar apr jun jul aug sep sept oct nov dec
""")
_PARAGRAPH_BREAK = re.compile(r"\n[ \t\r]*\n")
_UP_TO_LAST_SPACE = re.compile(r".*\s", re.DOTALL)
# A boundary is worth cutting at only if it leaves a piece at least this full.
_MIN_PASSAGE_FILL = 0.4


def sentence_spans(text: str) -> list[Span]:
    """Return each sentence's start and end, without the space or list marker around it."""
    spans: list[Span] = []
    position = 0
    for block in _FENCED.finditer(text):
        spans += _prose_spans(text, position, block.start())
        spans += _trimmed(text, *block.span())
        position = block.end()
    spans += _prose_spans(text, position, len(text))
    return spans


def passage_spans(text: str, size: int) -> list[Span]:
    """Cut all of `text` into adjoining pieces of at most `size` characters, at the best boundaries."""
    if size < 1:
        raise ValueError(f"a passage must hold at least one character, not {size}")
    if len(text) <= size:
        return [(0, len(text))] if text else []
    paragraphs = [match.end() for match in _PARAGRAPH_BREAK.finditer(text)]
    sentences = [end for _, end in sentence_spans(text)]
    spans: list[Span] = []
    start = 0
    while len(text) - start > size:
        earliest, limit = start + int(size * _MIN_PASSAGE_FILL), start + size
        end = _last_between(paragraphs, earliest, limit) or _last_between(sentences, earliest, limit)
        if end is None:
            words = _UP_TO_LAST_SPACE.match(text, start + 1, limit)
            end = words.end() if words else limit
        spans.append((start, end))
        start = end
    return [*spans, (start, len(text))]


def _last_between(boundaries: list[int], after: int, limit: int) -> int | None:
    index = bisect_right(boundaries, limit)
    return boundaries[index - 1] if index and boundaries[index - 1] > after else None


def _prose_spans(text: str, start: int, end: int) -> Iterator[Span]:
    for line in _LINE.finditer(text, start, end):
        marker = _LIST_MARKER.match(text, *line.span())
        position = marker.end() if marker else line.start()
        for ending in _ENDING.finditer(text, position, line.end()):
            if _ends_sentence(text, ending):
                yield from _trimmed(text, position, ending.end())
                position = ending.end()
        yield from _trimmed(text, position, line.end())


def _ends_sentence(text: str, ending: re.Match[str]) -> bool:
    marks, following = ending.groups()
    if marks is None:
        return True
    if marks != ".":
        trails_off_or_quotes = marks[-1] in ".…" or ending[0] != marks
        return not (trails_off_or_quotes and following.islower())
    found = _LAST_WORD.search(text, max(0, ending.start() - _LONGEST_ABBREVIATION), ending.start())
    word = found[0] if found else ""
    if word.lower() in _NEVER_LAST or (word == "No" and following.isdigit()):
        return False
    if len(word) == 1 and word.isupper():
        return not _is_initial(text, ending)
    return word.lower() not in _SOMETIMES_LAST or following.isupper()


def _is_initial(text: str, ending: re.Match[str]) -> bool:
    """Tell "J. K. Rowling" from "written in C. We like it" by the word before the letter."""
    before = text[max(0, ending.start() - 20) : ending.start() - 1].split()
    after = text[ending.start(2) : ending.start(2) + 2]
    return not before or after.endswith(".") or (before[-1][0].isupper() and before[-1] != "Plan")


def _trimmed(text: str, start: int, end: int) -> Iterator[Span]:
    piece = text[start:end]
    if stripped := piece.strip():
        start += len(piece) - len(piece.lstrip())
        yield start, start + len(stripped)


def summarise(text: str) -> str:
    """One short line."""
    opening = text[: 2 * SUMMARY_CHARACTERS]
    line = textwrap.shorten(opening, SUMMARY_CHARACTERS, placeholder="…")
    # Text with no spaces, such as Chinese, has no word to stop at.
    return line if line != "…" else opening[: SUMMARY_CHARACTERS - 1] + "…"
