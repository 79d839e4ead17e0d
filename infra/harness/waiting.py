"""Waiting on a condition, in place of a sleep."""

import asyncio
import inspect
import time

FIRST_PAUSE_SECONDS = 0.01
LONGEST_PAUSE_SECONDS = 0.2


async def eventually(check, timeout=30):
    """Calls `check`, which may be async, until it returns something truthy, and returns that.

    An error that `check` raises is not retried.
    """
    deadline = time.monotonic() + timeout
    pause = FIRST_PAUSE_SECONDS
    while True:
        result = check()
        if inspect.isawaitable(result):
            result = await result
        if result:
            return result
        if time.monotonic() >= deadline:
            raise AssertionError(f"still {result!r} after {timeout} s")
        await asyncio.sleep(pause)
        pause = min(pause * 2, LONGEST_PAUSE_SECONDS)
