"""Trying again, after pauses that double."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Backoff:
    passing: tuple[type[Exception], ...]
    """The errors that are worth waiting out."""
    first_seconds: float
    longest_seconds: float

    async def retry(self, step: Callable[[], Awaitable[T]], report: Callable[[Exception], None]) -> T:
        pause = self.first_seconds
        while True:
            try:
                return await step()
            except self.passing as error:
                report(error)
            # Those who failed together should not all come back together.
            await asyncio.sleep(random.uniform(pause / 2, pause))
            pause = min(pause * 2, self.longest_seconds)
