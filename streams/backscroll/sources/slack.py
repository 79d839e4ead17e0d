"""A Slack workspace export: lists of users and channels, and a folder of days for each channel."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from typing import TypeVar

from backscroll.model.errors import InvalidInput
from backscroll.model.wire import Name, Wire, quote_value
from backscroll.sources.files import File, Folder
from backscroll.sources.json_stream import JsonStream
from backscroll.sources.reader import Item, Options, Problem, Skip, convert_or_problem
from backscroll.sources.slack_message import SlackMessage, SlackUser, Workspace

W = TypeVar("W", bound=Wire)

_PUBLIC_LIST = "channels.json"
_CHANNEL_LISTS = (_PUBLIC_LIST, "groups.json", "mpims.json", "dms.json")
_USER_LISTS = ("org_users.json", "users.json")
_DAY = re.compile(r"\d{4}-\d\d-\d\d\.json")
# The comments on a file or canvas, `FC:<id>:<title>`. Unzipping on Windows replaces the colons.
_FILE_COMMENTS = re.compile(r"FC[\W_](F[A-Z0-9]+)")
_BOT_NAME = "backscroll"


class _Channel(Wire):
    id: Name
    name: str | None = None
    is_private: bool = False


def recognises(head: str, paths: set[str]) -> bool:
    return {"item.ts", "item.type"} <= paths and "item.content" not in paths


def read(file: File, options: Options) -> Iterator[Item]:
    """A day on its own names neither its channel nor its authors."""
    raise Problem(
        f"is part of a Slack export; give the zip or the folder with {_PUBLIC_LIST}, and see --channel"
    )


def roots(folder: Folder) -> list[PurePosixPath]:
    """Where the exports in a folder are. Zipping an unzipped one puts it a level down."""
    with_days = {path.parent.parent for path in folder if _DAY.fullmatch(path.name)}
    return sorted(root for root in with_days if any(root / name in folder for name in _CHANNEL_LISTS))


def days(
    folder: Folder, root: PurePosixPath, options: Options
) -> Iterator[tuple[File, Callable[[], Iterator[Item]]]]:
    """Each day's file, with its reader."""
    flaws: list[tuple[File, Problem]] = []
    users = {u.id: u for name in _USER_LISTS for u in _listed(folder.get(root / name), SlackUser, flaws)}
    channels: dict[str, _Channel] = {}
    for name in _CHANNEL_LISTS:
        for listed in _listed(folder.get(root / name), _Channel, flaws):
            listed.is_private |= name != _PUBLIC_LIST
            channels[unicodedata.normalize("NFC", listed.name or listed.id)] = listed
    for file, flaw in flaws:
        yield replace(file, size=0), partial(iter, [flaw])
    public = {listed.id: name for name, listed in channels.items() if not listed.is_private}
    workspace = Workspace(users, public, zone=options.zone)
    for user in users.values():
        if user.profile and user.profile.bot_id and user.visible_name:
            workspace.apps[user.profile.bot_id] = user.visible_name
    bots = {
        user.id for user in users.values() if user.is_bot and (user.visible_name or "").lower() == _BOT_NAME
    }

    names = {listed.id: name for name, listed in channels.items()}
    chosen = {names.get(name, name.removeprefix("#")) for name in options.channels}
    if unknown := chosen - channels.keys():
        raise InvalidInput(f"the Slack export has no channel {quote_value(min(unknown))}")

    def message(channel: _Channel, left_out: Skip, value: object) -> Item:
        if channel.is_private and not (chosen or options.private):
            return left_out
        parsed = SlackMessage.parse(value)
        if parsed.bot_id and parsed.app_name:
            workspace.apps.setdefault(parsed.bot_id, parsed.app_name)
        if bots.intersection([parsed.user, *parsed.mentioned]):
            return Skip.BOT
        return workspace.convert(channel.id, parsed)

    def day(file: File, name: str) -> Iterator[Item]:
        if name in channels:
            channel, left_out = channels[name], Skip.PRIVATE
        elif commented := _FILE_COMMENTS.match(name):
            # The export does not say who may see the file.
            channel, left_out = _Channel(id=commented[1], is_private=True), Skip.FILE_COMMENT
        else:
            raise Problem(f"is in a folder that {_PUBLIC_LIST} does not list")
        for line, value in JsonStream(file).values():
            yield convert_or_problem(line, message, channel, left_out, value)

    for path, file in folder.items():
        inside = path.parent.parent == root and _DAY.fullmatch(path.name)
        if inside and (not chosen or path.parent.name in chosen):
            yield file, partial(day, file, path.parent.name)


def _listed(file: File | None, kind: type[W], flaws: list[tuple[File, Problem]]) -> Iterator[W]:
    if file is None:
        return
    try:
        for line, value in JsonStream(file).values():
            entry = convert_or_problem(line, kind.parse, value)
            if isinstance(entry, Problem):
                flaws.append((file, entry))
            else:
                yield entry
    except Problem as problem:
        raise InvalidInput(problem.located(file.name)) from None
