"""The commands that correct or erase what is remembered."""

import math
from typing import Annotated

import typer

from backscroll import Profile, Status
from backscroll.cli import display
from backscroll.cli.shell import JsonOption, MemoryArgument, ProfileArgument, emit, with_client, with_profile
from backscroll.model.ids import ProfileRef
from backscroll.model.results import Changed, Done

SessionArgument = Annotated[str, typer.Argument(metavar="SESSION", help="The session's id.")]
MessageArgument = Annotated[str, typer.Argument(metavar="MESSAGE", help="The message's external id.")]


def forget(profile: ProfileArgument, memory_id: MemoryArgument, as_json: JsonOption = False) -> None:
    """Take a memory that is no longer true out of recall. It stays in history."""
    memory = with_profile(profile, lambda target: target.forget(memory_id))
    emit(memory, as_json, display.memory_line(memory))


def delete(profile: ProfileArgument, memory_id: MemoryArgument, as_json: JsonOption = False) -> None:
    """Erase a memory and its source messages."""
    memory = with_profile(profile, lambda target: target.delete(memory_id))
    emit(memory, as_json, f"Deleted {memory.id} and its source messages.")


def edit_message(
    profile: ProfileArgument,
    session: SessionArgument,
    message: MessageArgument,
    text: Annotated[str, typer.Argument(help="The new text.")],
    as_json: JsonOption = False,
) -> None:
    """Replace a message's text, and derive its memories again."""
    found = with_profile(profile, lambda target: target.edit_message(session, message, text))
    emit(
        Done(found=found),
        as_json,
        "Edited." if found else "There was no such message, so it was stored as new.",
    )


def delete_message(
    profile: ProfileArgument, session: SessionArgument, message: MessageArgument, as_json: JsonOption = False
) -> None:
    """Erase a message and what was derived from it."""
    _deleted(
        "message", with_profile(profile, lambda target: target.delete_message(session, message)), as_json
    )


def delete_session(profile: ProfileArgument, session: SessionArgument, as_json: JsonOption = False) -> None:
    """Erase a session's messages and what was derived from them."""
    _deleted("session", with_profile(profile, lambda target: target.delete_session(session)), as_json)


def delete_profile(profile: ProfileArgument, as_json: JsonOption = False) -> None:
    """Erase everything in a profile."""
    ref = ProfileRef.parse(profile)
    _deleted("profile", with_client(lambda client: client.delete_profile(ref.name), ref.namespace), as_json)


def _deleted(kind: str, found: bool, as_json: bool) -> None:
    emit(
        Done(found=found), as_json, "Deleted." if found else f"Nothing was deleted: there is no such {kind}."
    )


def consolidate(profile: ProfileArgument, as_json: JsonOption = False) -> None:
    """Merge memories that restate each other, keeping every source."""
    count = with_profile(profile, lambda target: target.consolidate())
    emit(Changed(count=count), as_json, f"{count:,} merged")


def reextract(profile: ProfileArgument, as_json: JsonOption = False) -> None:
    """Give the model the messages that were ingested without one, and wait for it."""

    async def work(target: Profile) -> tuple[int, Status]:
        return await target.reextract(), await target.flush(timeout=math.inf)

    count, status = with_profile(profile, work)
    emit(
        Changed(count=count), as_json, f"{count:,} messages extracted again, {status.failed:,} chunks failed"
    )
