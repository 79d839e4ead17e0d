"""What every command shares: connecting, exit codes, and printing users' text as text."""

import asyncio
import io
import re
import signal
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, TypeVar

import orjson
import typer

import backscroll
from backscroll.model.ids import ProfileRef
from backscroll.model.wire import Wire

T = TypeVar("T")

FAILURE = 1

ProfileArgument = Annotated[
    str, typer.Argument(metavar="PROFILE", help="A profile: `team`, or `namespace/team`.", show_default=False)
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]

# Terminal escapes, and the marks that reorder a line as it is shown.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def terminal_safe(text: str) -> str:
    """The text with nothing in it that a terminal would obey."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def terminal_safe_json(value: object) -> str:
    """JSON of the same meaning, with escapes for what a terminal would obey."""
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", orjson.dumps(value).decode())


def print_in_utf8() -> None:
    """Whatever the locale, since people's words may be in any script."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")


def say(text: str = "") -> None:
    """A result, on stdout."""
    print(terminal_safe(text))


def warn(text: str) -> None:
    print(terminal_safe(text), file=sys.stderr)


def emit(result: Wire, as_json: bool, text: str) -> None:
    if as_json:
        print(terminal_safe_json(result.to_json()))
    elif text:
        say(text)


@contextmanager
def exit_on_error(*others: type[Exception]) -> Iterator[None]:
    """Turns our errors, and these others, into one line and a failing exit status."""
    kinds: tuple[type[Exception], ...] = (backscroll.BackscrollError, *others)
    try:
        yield
    except kinds as error:
        warn(f"backscroll: {error}")
        raise SystemExit(FAILURE) from None


@contextmanager
def unwind_on_sigterm() -> Iterator[None]:
    """By default SIGTERM ends Python at once, which would leave temporary files with users' text in them."""
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


async def warn_if_unknown(profile: backscroll.Profile) -> None:
    """For a command that found nothing, which is also what a misspelt name finds."""
    if not (await profile.status()).exists:
        warn(f'Nothing has been written to "{profile.name}"; `backscroll profiles` lists those in use.')


def with_client(work: Callable[[backscroll.Client], Awaitable[T]], namespace: str = "default") -> T:
    async def run() -> T:
        async with backscroll.connect(namespace=namespace) as client:
            return await work(client)

    with exit_on_error():
        return asyncio.run(run())


def with_profile(name: str, work: Callable[[backscroll.Profile], Awaitable[T]]) -> T:
    with exit_on_error():
        ref = ProfileRef.parse(name)
    return with_client(lambda client: work(client.profile(ref.name)), ref.namespace)
