"""The detail pass: the concrete values that a broad reading skips, from smaller overlapping windows."""

from collections.abc import Sequence

from backscroll.inference.prompt import Prompt
from backscroll.pipeline.extract.full_pass import WRITING, Findings
from backscroll.pipeline.extract.transcript import FORMAT, Line, stretches

SESSION_MESSAGES = 9
"""A shorter session gets the full pass alone."""
WINDOW_CHARACTERS = 3000

DETAIL_PASS = Prompt(
    "detail",
    Findings,
    f"""\
You keep the long-term memory of a chat. Another reader is noting its main points. Your job is the concrete \
details in <transcript> that a summary would lose: names of people, pets, places, products and titles; \
prices, quantities, ages, durations, dates and times; versions, paths, settings and error codes; colours, \
sizes and other attributes. Say whose each detail is and what it belongs to.

{FORMAT}

Keep only details that speakers give about their own lives, work and things. Leave out chatter, guesses, \
what-ifs, general knowledge, and an assistant's advice, examples and code.

{WRITING}""",
)


def windows(lines: Sequence[Line]) -> list[Sequence[Line]]:
    """Each is shown after the end of the one before. One in which no person speaks is not worth a call."""
    return [
        window
        for window in stretches(lines, WINDOW_CHARACTERS)
        if any(line.message.role == "user" for line in window)
    ]
