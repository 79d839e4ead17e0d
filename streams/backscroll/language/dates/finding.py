"""Finding date phrases: match every language near its cue words and keep the longest readings."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime
from itertools import islice
from string import ascii_lowercase, ascii_uppercase

from backscroll.language import stopwords
from backscroll.language.dates.chinese import CHINESE
from backscroll.language.dates.english import ENGLISH
from backscroll.language.dates.grammar import REACH, Found, Language, Resolver
from backscroll.language.dates.periods import Period, Unit, label, shift
from backscroll.language.dates.portuguese import PORTUGUESE
from backscroll.language.dates.spanish import SPANISH

# Text after this many date words of one language is left unresolved, which bounds the work on a log.
MAX_CUES = 5000
# A match this close to the end of its window may have been cut short by it.
_CUT_MARGIN = 20

# One character for one, so that offsets into the result are offsets into the text.
_LOWER = str.maketrans(ascii_uppercase + "ÁÀÂÃÉÊÍÓÔÕÚÑÇ’\xa0", ascii_lowercase + "áàâãéêíóôõúñç' ")
_UNACCENTED = str.maketrans("áàâãéêíóôõúñç０１２３４５６７８９", "aaaaeeiooounc0123456789")
_CUE = re.compile(r"[a-z]+|(?<!\d)(?:1[5-9]|20)\d\d(?!\d)")
_CHINESE_CUE = re.compile("[天日晚早年月周週期拜季]")
_CODE = re.compile(r"```.*?```|`[^`\n]+`", re.DOTALL)
# "Moved from 3 May to 5 May" names two days, not the stretch between them.
_RESCHEDULED = r"\b(?:mov|mud|chang|cambi|push|shift|slip|postpon|resched|extend|delay|adi[ao])"


@dataclass(frozen=True)
class DatePhrase:
    """The words at `start:end`, which mean `first` to `last` inclusive."""

    start: int
    end: int
    first: date
    last: date
    relative: bool

    @property
    def label(self) -> str:
        return label(Period(self.first, self.last))


@dataclass(frozen=True)
class _Candidate:
    """A match. One without a period still hides the shorter matches inside it."""

    start: int
    end: int
    period: Period | None
    relative: bool
    language: Language


def find_dates(text: str, said_at: datetime) -> list[DatePhrase]:
    """Return the dates and periods that `text` names beyond doubt, in order and without overlap."""
    lowered = _CODE.sub(lambda code: "`" * len(code[0]), text.translate(_LOWER))
    plain = lowered.translate(_UNACCENTED)
    candidates = [
        _candidate(Found(match, language, lowered, said_at), resolve)
        for language, windows in _windows(plain)
        for pattern, resolve in language.rule_patterns
        for window in windows
        for match in pattern.finditer(plain, *window)
        if match.end() + _CUT_MARGIN < window[1]
    ]
    return [
        DatePhrase(found.start, found.end, *found.period, found.relative)
        for found in _join_ranges(_longest(candidates), plain)
        if found.period
    ]


def annotate_dates(text: str, said_at: datetime) -> str:
    """Write beside each relative phrase what it means: "yesterday (2023-05-23)"."""
    pieces: list[str] = []
    position = 0
    for phrase in find_dates(text, said_at):
        note = f" ({phrase.label})"
        end = phrase.end + 2 * text.startswith(("'s", "’s"), phrase.end)
        if phrase.relative and not text.startswith(note, end):
            pieces += text[position:end], note
            position = end
    return "".join(pieces) + text[position:]


def _windows(plain: str) -> Iterator[tuple[Language, list[tuple[int, int]]]]:
    present = set(_CUE.findall(plain))
    years = {word for word in present if word.isdigit()}
    # The two share phrases such as "3 de abril", and the first to match one judges its tense.
    portuguese = len(present & stopwords.PORTUGUESE) > len(present & stopwords.SPANISH)
    for language in (ENGLISH, PORTUGUESE, SPANISH) if portuguese else (ENGLISH, SPANISH, PORTUGUESE):
        if cues := (present & language.cues) | years:
            yield language, _around(word for word in _CUE.finditer(plain) if word[0] in cues)
    if not plain.isascii() and (windows := _around(_CHINESE_CUE.finditer(plain))):
        yield CHINESE, windows


def _around(cues: Iterable[re.Match[str]]) -> list[tuple[int, int]]:
    windows: list[tuple[int, int]] = []
    for cue in islice(cues, MAX_CUES):
        start = max(0, cue.start() - REACH // 2)
        if windows and start <= windows[-1][1]:
            start = windows.pop()[0]
        windows.append((start, cue.end() + REACH))
    return windows


def _candidate(found: Found, resolve: Resolver) -> _Candidate:
    language, plain, (start, end) = found.language, found.match.string, found.match.span()
    try:
        period = resolve(found)
        for pattern, modify in language.modifier_patterns:
            if period and (words := pattern.search(plain, max(0, start - REACH // 2), start)):
                period, start = modify(replace(found, match=words), period), words.start()
                break
    except (ValueError, OverflowError):  # 31 February, or a year outside the calendar
        period = None
    before = re.compile(language.not_after).search(plain, max(0, start - REACH // 2), start)
    if before or re.compile(language.not_before).match(plain, end):
        period = None
    return _Candidate(start, end, period, not found.has("year"), language)


def _longest(candidates: list[_Candidate]) -> list[_Candidate]:
    """Of overlapping matches keep the longest; between equals, the first found."""
    kept: list[_Candidate] = []
    taken: set[int] = set()
    for found in sorted(candidates, key=lambda found: found.start - found.end):
        if taken.isdisjoint(span := range(found.start, found.end)):
            taken.update(span)
            kept.append(found)
    return sorted(kept, key=lambda found: found.start)


def _join_ranges(candidates: list[_Candidate], plain: str) -> list[_Candidate]:
    joined: list[_Candidate] = []
    for found in candidates:
        if joined and (whole := _range(joined[-1], found, plain)):
            joined[-1] = whole
        else:
            joined.append(found)
    return joined


def _range(left: _Candidate, right: _Candidate, plain: str) -> _Candidate | None:
    if not left.period or not right.period or right.start - left.end > REACH:
        return None
    frame = f"{plain[max(0, left.start - REACH) : left.start]}…{plain[left.end : right.start]}"
    if not re.search(rf"(?<![a-z])(?:{left.language.ranges})\Z", frame) or re.search(_RESCHEDULED, frame):
        return None
    first, last = left.period.first, right.period.last
    if _lends_its_year(right, left, plain):
        years = last.year - first.year - ((first.month, first.day) > (last.month, last.day))
        return replace(right, start=left.start, period=Period(shift(first, Unit.YEAR, years), last))
    period = Period(first, last) if first <= last else None
    return replace(left, end=right.end, period=period, relative=left.relative or right.relative)


def _lends_its_year(right: _Candidate, left: _Candidate, plain: str) -> bool:
    """In "from 3 May to 5 June 2021" both days are in 2021."""
    return left.relative and not right.relative and any(map(str.isdigit, plain[left.start : left.end]))
