"""The detail pass: a second reading of the lines whose names, values or words the full pass left out."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Sequence

from backscroll.inference.prompt import Prompt, quoted, section
from backscroll.language.matching import stem
from backscroll.language.questions import only_asks
from backscroll.language.terms import query_terms
from backscroll.pipeline.extract.asking import Ask
from backscroll.pipeline.extract.batches import work_through
from backscroll.pipeline.extract.finding import Finding
from backscroll.pipeline.extract.full_pass import WRITING, Findings, about
from backscroll.pipeline.extract.transcript import FORMAT, Line, Transcript, render, stretches
from backscroll.tasks import together

SESSION_MESSAGES = 9
"""A shorter session gets the full pass alone."""
WINDOW_CHARACTERS = 5000
# A line with no name or value is read again if its message's memories lack this many of its words.
MISSED_TERMS = 7

# A word with a digit, one joined like a path, or a capitalised one that does not open the sentence.
_NAME_OR_VALUE = re.compile(r"\b\w*\d\w*|\b\w+(?:[_/.]\w+)+|(?<=[ \"“])[A-ZÀ-Þ]\w+")

DETAIL_PASS = Prompt(
    "detail",
    Findings,
    f"""\
You keep the long-term memory of a chat. <noted> is already stored: never repeat or reword it. From the \
lines in <check>, add only concrete details that it lacks: names, titles, prices, quantities, dates, \
versions, paths, settings, colours and other attributes, of the speakers' own lives, work and things. Leave \
out chatter, encouragement, guesses and general knowledge.

{FORMAT}

{WRITING}""",
)


async def read(
    ask: Ask, transcript: Transcript, lines: Sequence[Line], noted: Sequence[Finding]
) -> list[Finding]:
    """What the findings of the full pass lack. If they lack nothing, no call is made."""

    async def read_window(window: Sequence[Line]) -> list[Finding]:
        findings: list[Finding] = []

        async def step(batch: Sequence[Line]) -> int:
            shown = _in_context(transcript, batch)
            messages = {line.message.id for line in batch}
            known = [quoted(f.content) for f in noted if any(line.message.id in messages for line in f.lines)]
            check = section("check", [str([line.number for line in batch])])
            text = "\n".join([render("transcript", shown), section("noted", known), check])
            findings.extend(about(batch, await ask(DETAIL_PASS, text), shown))
            return len(batch)

        await work_through(window, len(window), step)
        return findings

    windows = stretches(await asyncio.to_thread(_left_out, transcript, lines, noted), WINDOW_CHARACTERS)
    return [finding for found in await together(*map(read_window, windows)) for finding in found]


def _left_out(transcript: Transcript, lines: Sequence[Line], noted: Sequence[Finding]) -> list[Line]:
    speakers = _stems(*{line.speaker for line in transcript.lines})
    covered: dict[str, set[str]] = defaultdict(lambda: set(speakers))
    for finding in noted:
        for line in finding.lines:
            covered[line.message.id] |= _stems(finding.content)

    def has_more(line: Line) -> bool:
        # As typed: a date that was worked out is no detail of the speaker's.
        text = line.message.content[slice(*line.span)]
        missed = _stems(text) - covered[line.message.id]
        if missed & _stems(*_NAME_OR_VALUE.findall(text)):
            return not only_asks(text)
        return len(missed) >= MISSED_TERMS and not only_asks(text)

    return [line for line in lines if line.message.role == "user" and has_more(line)]


def _stems(*texts: str) -> set[str]:
    return {stem(term) for text in texts for term in query_terms(text)}


def _in_context(transcript: Transcript, lines: Sequence[Line]) -> list[Line]:
    """Each after the line before, which says what "it" is."""
    numbers = {number for line in lines for number in (line.number - 1, line.number)}
    return [line for line in transcript.lines if line.number in numbers]
