"""`backscroll delete-author` and `configure`, for a profile or a whole namespace."""

from collections.abc import Awaitable, Callable
from typing import Annotated, TypeVar

import typer

from backscroll import Client, Profile
from backscroll.cli.shell import JsonOption, emit, with_client, with_profile
from backscroll.client.profile import Days
from backscroll.model.results import Changed

T = TypeVar("T")

OptionalProfile = Annotated[
    str | None, typer.Argument(metavar="[PROFILE]", help="A profile: `team`, or `namespace/team`.")
]
Namespace = Annotated[str | None, typer.Option(help="A whole namespace, in place of a profile.")]


def delete_author(
    profile: OptionalProfile = None,
    namespace: Namespace = None,
    author_id: Annotated[str | None, typer.Option(help="Their id on the platform.")] = None,
    author: Annotated[str | None, typer.Option(help="Or their exact name, whoever else has it.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Erase one person's messages and what was derived from them."""
    count = _run(profile, namespace, lambda target: target.delete_author(author_id=author_id, author=author))
    emit(Changed(count=count), as_json, f"{count:,} messages erased")


def configure(
    profile: OptionalProfile = None,
    namespace: Namespace = None,
    retention_days: Annotated[
        str | None,
        typer.Option(
            metavar="DAYS", help="Erase what was said longer ago. `default` takes the setting away."
        ),
    ] = None,
    instructions: Annotated[
        str | None,
        typer.Option(
            metavar="TEXT", help="What a model should keep and leave out. `default` takes them away."
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Change the settings that are given, and show those in force."""
    days, text = _days(retention_days), ... if instructions is None else instructions
    settings = _run(
        profile, namespace, lambda target: target.configure(retention_days=days, instructions=text)
    )
    kept = f"for {settings.retention_days:,} days" if settings.retention_days else "for ever"
    told = f"\nInstructions: {settings.instructions}" if settings.instructions else ""
    emit(settings, as_json, f"Messages are kept {kept}.{told}")


def _days(text: str | None) -> Days:
    if text is None:
        return ...
    try:
        return None if text == "default" else int(text)
    except ValueError:
        raise typer.BadParameter('is neither a number nor "default"', param_hint="--retention-days") from None


def _run(profile: str | None, namespace: str | None, work: Callable[[Client | Profile], Awaitable[T]]) -> T:
    if profile is not None and namespace is None:
        return with_profile(profile, work)
    if namespace is not None and profile is None:
        return with_client(work, namespace)
    raise typer.BadParameter("give either a PROFILE or --namespace")
