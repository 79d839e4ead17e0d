"""The commands that correct or erase what is remembered."""

import math
from typing import Any

from backscroll import Profile, Status
from backscroll.cli import display
from backscroll.cli.fields import with_fields
from backscroll.cli.shell import JsonOption, ProfileArgument, emit, with_client, with_profile
from backscroll.model import requests
from backscroll.model.ids import ProfileRef
from backscroll.model.results import Changed, Done


@with_fields(requests.Forget)
def forget(profile: ProfileArgument, as_json: JsonOption = False, **fields: Any) -> None:
    """Take a memory that is no longer true out of recall. It stays in history."""
    memory = with_profile(profile, lambda target: target.forget(**fields))
    emit(memory, as_json, display.memory_line(memory))


@with_fields(requests.ForgetMessage)
def forget_message(profile: ProfileArgument, as_json: JsonOption = False, **fields: Any) -> None:
    """Take a message and its memories out of recall. They stay in history."""
    found = with_profile(profile, lambda target: target.forget_message(**fields))
    emit(Done(found=found), as_json, "Forgotten." if found else "There is no such message.")


@with_fields(requests.Delete)
def delete(profile: ProfileArgument, as_json: JsonOption = False, **fields: Any) -> None:
    """Erase a memory and its source messages."""
    memory = with_profile(profile, lambda target: target.delete(**fields))
    emit(memory, as_json, f"Deleted {memory.id} and its source messages.")


@with_fields(requests.PreviewDeletion)
def preview_deletion(profile: ProfileArgument, as_json: JsonOption = False, **fields: Any) -> None:
    """Show what deleting a memory, a message or a person's messages would erase. It changes nothing."""
    preview = with_profile(profile, lambda target: target.preview_deletion(**fields))
    emit(preview, as_json, display.preview_text(preview))


@with_fields(requests.Edit, without=("edited_at",))
def edit_message(profile: ProfileArgument, as_json: JsonOption = False, **fields: Any) -> None:
    """Replace a message's text, and derive its memories again."""
    found = with_profile(profile, lambda target: target.edit_message(**fields))
    emit(
        Done(found=found),
        as_json,
        "Edited." if found else "There was no such message, so it was stored as new.",
    )


@with_fields(requests.DeleteMessage)
def delete_message(profile: ProfileArgument, as_json: JsonOption = False, **fields: Any) -> None:
    """Erase a message and what was derived from it."""
    _deleted("message", with_profile(profile, lambda target: target.delete_message(**fields)), as_json)


@with_fields(requests.DeleteSession)
def delete_session(profile: ProfileArgument, as_json: JsonOption = False, **fields: Any) -> None:
    """Erase a session's messages and what was derived from them."""
    _deleted("session", with_profile(profile, lambda target: target.delete_session(**fields)), as_json)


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
