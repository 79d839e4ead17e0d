"""`backscroll recall` and `summary`."""

from typing import Annotated

import typer

from backscroll import Profile, RecallResult
from backscroll.cli import display, shell
from backscroll.cli.shell import JsonOption, ProfileArgument, emit, warn, with_profile
from backscroll.model.limits import CANDIDATES
from backscroll.model.requests import ResponseLength, ThinkingLevel
from backscroll.model.results import Summary


def recall(
    profile: ProfileArgument,
    question: Annotated[str, typer.Argument(help="What to ask.")],
    limit: Annotated[int, typer.Option(min=1, max=CANDIDATES, help="The most candidates to show.")] = 10,
    answer: Annotated[bool, typer.Option(help="Write an answer, besides finding the evidence.")] = True,
    as_of: Annotated[str | None, shell.time_option("Use only what was said by then.")] = None,
    reference_date: Annotated[str | None, shell.time_option('What "today" means in the question.')] = None,
    thinking_level: Annotated[ThinkingLevel, typer.Option(help="How broadly to search.")] = "low",
    response_length: Annotated[ResponseLength, typer.Option(help="How long an answer to give.")] = "medium",
    explain: Annotated[
        bool, typer.Option("--explain", help="Show each candidate's rank per channel, and the signals.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Answer a question, with the evidence."""

    async def ask(target: Profile) -> RecallResult:
        result = await target.recall(
            question, limit, answer, reference_date, as_of, thinking_level, response_length
        )
        if not result.candidates:
            await shell.warn_if_unknown(target)
        return result

    result = with_profile(profile, ask)
    if result.notice:
        warn(result.notice)
    emit(result, as_json, display.recall_text(result, answered=answer, explain=explain))


def summary(
    profile: ProfileArgument,
    session: Annotated[
        str | None, typer.Option(metavar="ID", help="The session to show as the last.")
    ] = None,
    max_characters: Annotated[int, typer.Option(help="The size to stay within.")] = 4000,
    as_json: JsonOption = False,
) -> None:
    """Print the profile as Markdown for a system prompt."""
    text = with_profile(profile, lambda target: target.summary(session, max_characters))
    emit(Summary(summary=text), as_json, text)
