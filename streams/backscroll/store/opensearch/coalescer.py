"""Joins the calls that arrive while requests are in flight into the next request."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from backscroll.batching import Batch, batched
from backscroll.model.errors import Unavailable

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(slots=True)
class _Call(Generic[Item, Result]):
    items: Sequence[Item]
    weight: int
    results: asyncio.Future[list[Result]]


class Coalescer(Generic[Item, Result]):
    """An item is always sent after it was submitted, and at once if one of the `lanes` is free."""

    def __init__(
        self,
        send: Callable[[list[Item]], Awaitable[list[Result]]],
        *,
        lanes: int,
        capacity: int,
        weigh: Callable[[Item], int] = lambda _: 1,
    ) -> None:
        self._send = send
        self._free_lanes = lanes
        self._capacity = capacity
        self._weigh = weigh
        self._waiting: deque[_Call[Item, Result]] = deque()
        self._tasks: set[asyncio.Task[None]] = set()

    async def submit(self, items: Sequence[Item]) -> list[Result]:
        results: list[Result] = []
        for part in batched(items, self._capacity, self._weigh):
            weight = sum(map(self._weigh, part))
            call: _Call[Item, Result] = _Call(part, weight, asyncio.get_running_loop().create_future())
            self._waiting.append(call)
            if self._free_lanes:
                self._free_lanes -= 1
                # A task of its own, so that cancelling one caller leaves the request to the others.
                task = asyncio.create_task(self._run_lane())
                self._tasks.add(task)
                task.add_done_callback(self._tasks.discard)
            results += await call.results
        return results

    async def drain(self) -> None:
        if self._tasks:
            await asyncio.wait(self._tasks)

    async def _run_lane(self) -> None:
        try:
            while calls := self._take():
                await self._serve(calls)
        finally:
            self._free_lanes += 1

    def _take(self) -> list[_Call[Item, Result]]:
        calls: Batch[_Call[Item, Result]] = Batch(self._capacity)
        while self._waiting:
            call = self._waiting[0]
            if not call.results.cancelled() and not calls.add(call, call.weight):
                break
            self._waiting.popleft()
        return calls.items

    async def _serve(self, calls: list[_Call[Item, Result]]) -> None:
        try:
            results = await self._send([item for call in calls for item in call.items])
        except Exception as error:
            if isinstance(error, Unavailable):
                # Otherwise a long queue would learn of an outage one timeout at a time.
                calls += self._waiting
                self._waiting.clear()
            for call in calls:
                if not call.results.done():
                    call.results.set_exception(error)
            return
        start = 0
        for call in calls:
            if not call.results.done():
                call.results.set_result(results[start : start + len(call.items)])
            start += len(call.items)
