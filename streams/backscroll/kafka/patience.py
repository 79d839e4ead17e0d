"""Waiting out a broker or store that is away."""

import asyncio
import logging
import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

from backscroll.metrics import STAGE_ERRORS
from backscroll.model.errors import Unauthorized, Unavailable

log = logging.getLogger(__name__)

T = TypeVar("T")

FIRST_PAUSE_SECONDS = 0.1
LONGEST_PAUSE_SECONDS = 5


async def patiently(stage: str, step: Callable[[], Awaitable[T]]) -> T:
    """Repeats a step for as long as it fails for a reason that is not the record's."""
    pause = FIRST_PAUSE_SECONDS
    while True:
        try:
            return await step()
        except (Unavailable, Unauthorized) as error:
            STAGE_ERRORS.labels(stage).inc()
            log.warning("The %s stage is waiting: %s", stage, error)
        await asyncio.sleep(random.uniform(pause / 2, pause))
        pause = min(pause * 2, LONGEST_PAUSE_SECONDS)
