"""Waiting out a broker or store that is away."""

import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

from backscroll.backoff import exponential, retry
from backscroll.metrics import STAGE_ERRORS
from backscroll.model.errors import Unauthorized, Unavailable

log = logging.getLogger(__name__)

T = TypeVar("T")


_waiting: dict[object, str] = {}


async def retry_while_unavailable(stage: str, step: Callable[[], Awaitable[T]]) -> T:
    """Repeats a step for as long as it fails for a reason that is not the record's."""

    def report(error: Exception) -> None:
        STAGE_ERRORS.labels(stage).inc()
        log.warning("The %s stage is waiting: %s", stage, error)
        _waiting[report] = f"The {stage} stage is waiting: {error}"

    pauses = dict.fromkeys((Unavailable, Unauthorized), exponential(first=0.1, longest=5))
    try:
        return await retry(step, pauses, report)
    finally:
        _waiting.pop(report, None)


def longest_wait() -> str | None:
    """What the step of this process that has been failing for longest is waiting for."""
    return next(iter(_waiting.values()), None)
