"""`backscroll worker`"""

from enum import StrEnum
from typing import Annotated

import typer

from backscroll.settings import Settings


class Role(StrEnum):
    INGEST = "ingest"
    RECALL = "recall"


def worker(
    role: Annotated[Role | None, typer.Option(help="Do only this. By default a worker does both.")] = None,
) -> None:
    """Process the Kafka topics into OpenSearch, and answer questions."""
    from backscroll.agents.worker import run_worker

    roles = [role] if role else list(Role)
    raise typer.Exit(run_worker(Settings.load(), {role.value for role in roles}))
