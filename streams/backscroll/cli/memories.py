"""`backscroll remember`, `list`, `show` and `history`."""

from typing import Annotated, Literal

import typer

from backscroll import Profile
from backscroll.cli import display, shell
from backscroll.cli.shell import JsonOption, MemoryArgument, ProfileArgument, emit, warn, with_profile
from backscroll.model.limits import PAGE_ITEMS
from backscroll.model.memory import MemoryStatus, MemoryType
from backscroll.model.results import MemoryPage

SessionOption = Annotated[str | None, typer.Option("--session", metavar="ID", help="A session.")]


def remember(
    profile: ProfileArgument,
    text: Annotated[str, typer.Argument(help="What to remember.")],
    session: SessionOption = None,
    author: Annotated[str | None, typer.Option(help="Who says it.")] = None,
    timestamp: Annotated[str | None, shell.time_option("When it was said, in ISO 8601.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Store one memory, in these words."""
    memory = with_profile(profile, lambda target: target.remember(text, session, author, timestamp))
    emit(memory, as_json, display.memory_line(memory))


def list_memories(
    profile: ProfileArgument,
    memory_type: Annotated[MemoryType | None, typer.Option("--type")] = None,
    session: SessionOption = None,
    status: Annotated[Literal[MemoryStatus, "all"], typer.Option()] = "current",
    limit: Annotated[int, typer.Option(min=1, max=PAGE_ITEMS)] = 20,
    cursor: Annotated[str | None, typer.Option(help="From the page before.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List memories, newest first."""

    async def read(target: Profile) -> MemoryPage:
        page = await target.list(memory_type, session, status, limit, cursor)
        if not page.memories:
            await shell.warn_if_unknown(target)
        return page

    page = with_profile(profile, read)
    emit(page, as_json, display.memory_lines(page.memories))
    if not as_json and page.cursor:
        warn(f"There are more: raise --limit, or pass --cursor {page.cursor}")
    elif not as_json and not page.memories:
        warn("No memories.")


def show(profile: ProfileArgument, memory_id: MemoryArgument, as_json: JsonOption = False) -> None:
    """Show a memory and its sources."""
    memory = with_profile(profile, lambda target: target.get(memory_id))
    emit(memory, as_json, display.memory_detail(memory))


def history(profile: ProfileArgument, memory_id: MemoryArgument, as_json: JsonOption = False) -> None:
    """Show every version of a memory, oldest first."""
    versions = with_profile(profile, lambda target: target.history(memory_id))
    emit(MemoryPage(memories=versions), as_json, display.memory_lines(versions))
