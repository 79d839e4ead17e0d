"""Checks in code, which no model can talk its way past."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from backscroll.language import stopwords
from backscroll.language.dates import annotate_dates, find_dates
from backscroll.language.folding import fold
from backscroll.language.questions import only_asks
from backscroll.pipeline.extract.finding import Finding
from backscroll.pipeline.extract.transcript import Line, Transcript
from backscroll.pipeline.extract.values import periods, unsupported
from backscroll.rules.screening import is_takeover

CONTENT_CHARACTERS = 1500

_IBERIAN = (stopwords.SPANISH | stopwords.PORTUGUESE) - stopwords.ENGLISH
_ENGLISH = stopwords.ENGLISH - stopwords.SPANISH - stopwords.PORTUGUESE
# A letter of another script weighs more: such text is often full of Latin names and identifiers.
_OTHER_SCRIPT_WEIGHT = 4
_PLAIN_WORD = re.compile(r"(?<![\w./-])[a-z]+(?![\w/-])")

_ONE_WORD = re.compile(r"\W*[A-Za-z_]*\W*")
_WHAT_IF = re.compile(r"(?:what )?if\b.*(?:\b(?:would|could|might)|['’]d)\b.*", re.IGNORECASE)
_PROMPT_MARKUP = re.compile(
    r"\((?:user|assistant|system)\):|</(?:transcript|earlier|noted|check|candidates|known|new)>",
    re.IGNORECASE,
)


def doubts(finding: Finding) -> list[str]:
    """What the verifier should be told, so that it can correct a finding which would be dropped."""
    missing = _missing(finding.content, finding.lines)
    notes = [f"its lines do not hold {', '.join(missing)}"] if missing else []
    return [*notes, "it is not in the language of its lines"] if _translated(finding) else notes


def grounded(finding: Finding, transcript: Transcript) -> Finding | None:
    """The finding as it may be stored, or None."""
    if finding.lines[-1].number <= transcript.overlap or len(finding.content) > CONTENT_CHARACTERS:
        return None
    if all(_asserts_nothing(line.text) for line in finding.lines) and not _is_answered(finding):
        return None
    if any(_is_aimed_at_us(line.message.content) for line in finding.lines if line.message.role == "user"):
        return replace(_in_their_words(finding), inert=True)
    if _translated(finding):
        return _in_their_words(finding)
    finding = _with_lines_for_values(finding, transcript)
    return None if _missing(finding.content, finding.lines) else _dated(finding)


def _missing(content: str, lines: Sequence[Line]) -> list[str]:
    return unsupported(content, [(f"{line.speaker}: {line.text}", line.message.said) for line in lines])


def _is_aimed_at_us(text: str) -> bool:
    return is_takeover(text) or _PROMPT_MARKUP.search(text) is not None


def _asserts_nothing(text: str) -> bool:
    return only_asks(text) or any(form.fullmatch(text) for form in (_ONE_WORD, _WHAT_IF))


def _is_answered(finding: Finding) -> bool:
    """A question and its one-word answer say something together."""
    first, last = finding.lines[0], finding.lines[-1]
    return first.speaker != last.speaker and bool(only_asks(first.text) and _ONE_WORD.fullmatch(last.text))


def _with_lines_for_values(finding: Finding, transcript: Transcript) -> Finding:
    """A value from another sentence of a cited message needs only the citation."""
    lines = list(finding.lines)
    missing = _missing(finding.content, lines)
    cited = {line.message.id for line in lines}
    for line in transcript.around(finding.lines) if missing else ():
        if line.message.id in cited and len(left := _missing(finding.content, [line, *lines])) < len(missing):
            lines, missing = [line, *lines], left
    return replace(finding, lines=sorted(lines, key=lambda line: line.number))


def _dated(finding: Finding) -> Finding:
    """Resolves a "yesterday" that the model left as it was."""
    for line in reversed(finding.lines):
        said = line.message.said
        dates = find_dates(finding.content, said)
        if dates and all(phrase.relative for phrase in dates):
            ours = {period for _, period in periods(line.text, said)}
            if all((phrase.first, phrase.last) in ours for phrase in dates):
                return replace(finding, content=annotate_dates(finding.content, said))
    return finding


def _in_their_words(finding: Finding) -> Finding:
    lines = [line for line in finding.lines if line.message is finding.message]
    words = " ".join(line.text for line in lines)[:CONTENT_CHARACTERS]
    return replace(finding, content=f"{lines[0].speaker}: “{words}”", lines=lines)


def _translated(finding: Finding) -> bool:
    content = finding.content
    for line in finding.lines:
        content = content.replace(line.speaker, " ")
    spoken = {_language(line.text) for line in finding.lines} - {None}
    written = _language(content)
    return bool(spoken) and written is not None and written not in spoken


def _language(text: str) -> str | None:
    """Only as fine as can be told from one sentence: a script, and for Latin script, English or not."""
    scripts = Counter(unicodedata.name(c, "").partition(" ")[0] == "LATIN" for c in text if c.isalpha())
    if scripts[False] * _OTHER_SCRIPT_WEIGHT > scripts[True]:
        return "not Latin"
    words = set(_PLAIN_WORD.findall(fold(text)))
    english, iberian = len(words & _ENGLISH), len(words & _IBERIAN)
    if english and iberian:
        return None
    return (
        "English" if english else "not English" if iberian > 1 or (iberian and not text.isascii()) else None
    )
