"""`backscroll watch`: bots that keep memory in step with a chat platform."""

import asyncio
import logging
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

import typer
from pydantic import SecretStr

import backscroll
from backscroll.bots.platform import Platform
from backscroll.bots.watcher import watch
from backscroll.cli import shell
from backscroll.model.errors import InvalidInput
from backscroll.model.ids import DEFAULT_NAMESPACE, digest
from backscroll.settings import Settings

app = typer.Typer(help="Run a bot that remembers channels and answers from them.", no_args_is_help=True)

Share = Annotated[
    str | None,
    typer.Option(metavar="PROFILE", help="One profile for all public channels, rather than one for each."),
]
Namespace = Annotated[str, typer.Option(help="The namespace of the channels' profiles.")]


@app.command()
def slack(share: Share = None, namespace: Namespace = DEFAULT_NAMESPACE) -> None:
    """Watch Slack. Needs BACKSCROLL_SLACK_BOT_TOKEN and BACKSCROLL_SLACK_APP_TOKEN."""

    def platform(settings: Settings) -> Platform:
        with _extra("slack", "slack_sdk"):
            from backscroll.bots.slack import Slack
        return Slack(
            _required(settings.slack_bot_token, "SLACK_BOT_TOKEN"),
            _required(settings.slack_app_token, "SLACK_APP_TOKEN"),
            settings.slack_api_url,
            settings.slack_user_token.get_secret_value() if settings.slack_user_token else None,
        )

    _run(platform, share, namespace)


@app.command()
def matrix(
    share: Share = None,
    namespace: Namespace = DEFAULT_NAMESPACE,
    inviter: Annotated[
        list[str] | None,
        typer.Option(
            metavar="@USER:SERVER",
            help="Accept invitations only from this user, not from all on the bot's server. May be repeated.",
        ),
    ] = None,
) -> None:
    """Watch Matrix. Needs BACKSCROLL_MATRIX_URL and BACKSCROLL_MATRIX_TOKEN."""

    def platform(settings: Settings) -> Platform:
        with _extra("matrix", "nio"):
            from backscroll.bots.matrix import Matrix
        url = _required(settings.matrix_url, "MATRIX_URL")
        if not url.startswith(("https://", "http://")):
            raise InvalidInput("BACKSCROLL_MATRIX_URL must start with https:// or http://")
        return Matrix(url, _required(settings.matrix_token, "MATRIX_TOKEN"), inviter or ())

    _run(platform, share, namespace)


@contextmanager
def _extra(name: str, module: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] != module:
            raise
        raise InvalidInput(
            f"this bot needs an extra: in Backscroll's clone, pip install '.[{name}]'"
        ) from None
    # Both libraries quote events, with their text, when they log.
    logging.getLogger(module).setLevel(logging.CRITICAL)


def _required(value: SecretStr | str | None, name: str) -> str:
    if value is None:
        raise InvalidInput(f"BACKSCROLL_{name} is not set; see docs/bots.md")
    return (value.get_secret_value() if isinstance(value, SecretStr) else value).strip()


def _run(platform: Callable[[Settings], Platform], share: str | None, namespace: str) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("backscroll.bots").setLevel(logging.INFO)

    async def work(client: backscroll.Client) -> None:
        settings = Settings.load()

        def progress_file(account: str) -> Path:
            # Another destination has had none of it yet, and starts from the beginning.
            name = digest(account, settings.url, settings.prefix, namespace, share)
            return settings.home / "bots" / f"{name}.progress"

        bot = asyncio.ensure_future(watch(platform(settings), client, progress_file, share))
        # Windows has no signal handlers in its event loop.
        with suppress(NotImplementedError):
            for number in (signal.SIGINT, signal.SIGTERM):
                asyncio.get_running_loop().add_signal_handler(number, bot.cancel)
        with suppress(asyncio.CancelledError):
            await bot

    shell.with_client(work, namespace)
