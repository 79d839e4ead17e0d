"""The numbers, dates and identifiers in a text, in forms that can be compared."""

import re
from calendar import monthrange
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime

from backscroll.language.dates import find_dates
from backscroll.language.dates.periods import Period
from backscroll.language.folding import fold
from backscroll.store.records import Span

_LABEL = re.compile(r"(?<![\d-])(\d{4})-(\d\d)(?:-(\d\d))?(?![\d-])", re.ASCII)
_RANGE = re.compile(r"(\d{4}-\d\d-\d\d) to (\d{4}-\d\d-\d\d)", re.ASCII)
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:[.,]\d{3})+(?:[.,]\d\d?)?")
_GROUP_MARK = re.compile(r"[.,](?=\d{3})")
_SCALED = re.compile(r"(?<![\d.])(\d{1,9}(?:\.\d{1,3})?) ?(k|m|thousand|million|mil)\b")
_SCALES = {"k": 1e3, "thousand": 1e3, "mil": 1e3, "m": 1e6, "million": 1e6}
_ON_THE_HOUR = re.compile(r"(?<=\d):00\b")
_TOKEN = re.compile(r"[A-Za-z0-9]+(?:[-_./\\@]+[A-Za-z0-9]+)*")
# snake_case, an address, a file or host, a deep path, TICKET-12, or letters followed by a digit.
_IDENTIFIER = re.compile(r"[_@\\]|[A-Za-z]{2}\.[A-Za-z]{2}|/[^/]*/|[A-Z]{2}-\d|[A-Za-z]\d")
_VERSION_MARK = re.compile(r"\Av(?=\d)")
_WORD = re.compile(
    r"[a-z]+ty-(?:one|two|three|four|five|six|seven|eight|nine)\b|[a-z]+|[一二两三四五六七八九十]"
)


def _counting(words: str, start: int = 1, step: int = 1) -> dict[str, str]:
    return {
        word: str(start + step * index)
        for index, forms in enumerate(words.split())
        for word in forms.split("/")
    }


# "One" is more often a pronoun than a count.
_ENGLISH_COUNTS = _counting(
    "two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen twenty",
    start=2,
) | _counting("thirty forty fifty sixty seventy eighty ninety hundred", start=30, step=10)
_ENGLISH_COUNTS |= {
    f"{tens}-{unit}": str(int(_ENGLISH_COUNTS[tens]) + value)
    for tens in _ENGLISH_COUNTS
    if tens.endswith("ty")
    for value, unit in enumerate(["one", *list(_ENGLISH_COUNTS)[:8]], 1)
}
_COUNTS = (
    _counting("un/una/uno/um/uma dos/dois/duas tres cuatro/quatro cinco seis siete/sete ocho/oito nueve/nove")
    | _counting("diez/dez once/onze doce/doze", start=10)
    | _counting("一 二/两 三 四 五 六 七 八 九 十")
    | _counting(
        "one/first/a/an second/twice/both/couple/pair third fourth fifth sixth seventh eighth ninth tenth"
    )
    | {"zero": "0", "dozen": "12", "decade": "10"}
    | _ENGLISH_COUNTS
)


def periods(text: str, said: datetime) -> list[tuple[Span, Period]]:
    """Each date in `text`, with its span, those that the transcript wrote in brackets included."""
    found: list[tuple[Span, Period]] = []

    def add(span: Span, first: date, last: date) -> None:
        if first <= last and not any(start < span[1] and span[0] < end for (start, end), _ in found):
            found.append((span, Period(first, last)))

    for stretch in _RANGE.finditer(text):
        with suppress(ValueError):
            add(stretch.span(), date.fromisoformat(stretch[1]), date.fromisoformat(stretch[2]))
    for phrase in find_dates(text, said):
        add((phrase.start, phrase.end), phrase.first, phrase.last)
    for label in _LABEL.finditer(text):
        with suppress(ValueError):
            year, month = int(label[1]), int(label[2])
            first, last = (int(label[3]),) * 2 if label[3] else (1, monthrange(year, month)[1])
            add(label.span(), date(year, month, first), date(year, month, last))
    return sorted(found)


def unsupported(claim: str, sources: Sequence[tuple[str, datetime]]) -> list[str]:
    """The values in `claim` that none of the sources holds. A source is some text and when it was said."""
    days = [Period(said.date(), said.date()) for _, said in sources]
    known = days + [period for text, said in sources for _, period in periods(text, said)]
    folded = fold(" ".join(text for text, _ in sources))
    missing = []
    for (start, end), period in reversed(periods(claim, sources[-1][1])):
        words = claim[start:end]
        if _follows_from(period, known):
            claim = f"{claim[:start]} {claim[end:]}"
        elif _LABEL.search(words) and fold(words) not in folded:
            missing.append(words)
            claim = f"{claim[:start]} {claim[end:]}"
    # The numbers inside a resolved date support that date, and nothing else.
    numbers = {*_held_numbers(_LABEL.sub(r" \1 ", folded)), *(str(day.first.year) for day in days)}
    missing += [written for written, value in _stated_numbers(fold(claim)) if value not in numbers]
    missing += [token for token in _identifiers(claim) if not _occurs(token, folded)]
    return list(dict.fromkeys(missing))


def _follows_from(period: Period, known: Sequence[Period]) -> bool:
    """As precise as the sources, or less so."""
    bounds = {day for source in known for day in source}
    return {period.first, period.last} <= bounds or any(
        period.first <= source.first and source.last <= period.last for source in known
    )


def _stated_numbers(folded: str) -> Iterator[tuple[str, str]]:
    for number in _NUMBER.findall(_ON_THE_HOUR.sub("", folded)):
        yield number, _value(number)
    for word in _WORD.findall(folded):
        if word in _ENGLISH_COUNTS:
            yield word, _ENGLISH_COUNTS[word]


def _held_numbers(folded: str) -> Iterator[str]:
    for number in _NUMBER.findall(folded):
        yield _value(number)
        if not _THOUSANDS.fullmatch(number):
            yield from map(_value, number.split(","))
    yield from (_COUNTS[word] for word in _WORD.findall(folded) if word in _COUNTS)
    yield from (str(round(float(number) * _SCALES[scale])) for number, scale in _SCALED.findall(folded))


def _value(number: str) -> str:
    """One spelling for 1,200 and 1200, and for 07 and 7. As versions, 3.10 and 3.1 stay apart."""
    if _THOUSANDS.fullmatch(number):
        number = _GROUP_MARK.sub("", number)
    return number.replace(",", ".").removesuffix(".00").lstrip("0") or "0"


def _identifiers(text: str) -> Iterable[str]:
    return (token for token in _TOKEN.findall(text) if _IDENTIFIER.search(token))


def _occurs(token: str, folded: str) -> bool:
    """A word that a hyphen joins to an identifier, as in "S3-backed", is not part of it."""
    bare = _VERSION_MARK.sub("", re.sub(r"(?:-[a-z]+)+\Z", "", token).lower())
    return re.search(rf"(?<![a-uw-z0-9]){re.escape(bare)}(?![a-z0-9])", folded) is not None
