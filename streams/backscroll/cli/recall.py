"""`backscroll recall` and `summary`."""

from typing import Annotated, Any

import typer

from backscroll import Profile, RecallResult
from backscroll.cli import display, shell
from backscroll.cli.fields import with_fields
from backscroll.cli.shell import JsonOption, ProfileArgument, emit, warn, with_profile
from backscroll.model import requests
from backscroll.model.results import Summary

ExplainOption = Annotated[
    bool, typer.Option("--explain", help="Show each candidate's rank per channel, and the signals.")
]


@with_fields(requests.Recall)
def recall(
    profile: ProfileArgument, explain: ExplainOption = False, as_json: JsonOption = False, **fields: Any
) -> None:
    """Answer a question, with the evidence."""

    async def ask(target: Profile) -> RecallResult:
        result = await target.recall(**fields)
        if not result.candidates:
            await shell.warn_if_unknown(target)
        return result

    result = with_profile(profile, ask)
    if result.notice:
        warn(result.notice)
    emit(result, as_json, display.recall_text(result, answered=fields["answer"], explain=explain))


@with_fields(requests.Summarize)
def summary(profile: ProfileArgument, as_json: JsonOption = False, **fields: Any) -> None:
    """Print the profile as Markdown for a system prompt."""
    text = with_profile(profile, lambda target: target.summary(**fields))
    emit(Summary(summary=text), as_json, text)
