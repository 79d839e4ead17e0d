"""Profiles taking turns at one stage, so that a backfill does not starve another profile's live traffic."""

import asyncio
import logging
import time
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable

from backscroll import metrics
from backscroll.model.errors import explain
from backscroll.model.ids import ProfileRef
from backscroll.pacing import go_to_background

FIRST_BACK_OFF_SECONDS = 0.5
LONGEST_BACK_OFF_SECONDS = 30

Turn = Callable[[ProfileRef], Awaitable[float | None]]
"""Does a bounded amount of work. Returns the seconds until the next turn, or None if none is needed."""

log = logging.getLogger(__name__)


class FairScheduler:
    """Up to `width` profiles have a turn at once, and each has one at a time. A failed turn is repeated."""

    def __init__(self, stage: str, turn: Turn, width: int) -> None:
        self._stage = stage
        self._turn = turn
        self._width = width
        self._queue: dict[ProfileRef, None] = {}
        self._running: dict[ProfileRef, asyncio.Task[None]] = {}
        self._timers: dict[ProfileRef, asyncio.TimerHandle] = {}
        self._back_off: dict[ProfileRef, float] = {}
        self._stirred = asyncio.Event()
        self.errors: dict[ProfileRef, Exception] = {}
        """Why a profile's last turn failed."""

    def wake(self, ref: ProfileRef, delay: float = 0) -> None:
        """Gives the profile a turn within `delay` seconds, unless it is backing off."""
        if ref not in self._back_off:
            self._schedule(ref, delay)

    def run_now(self, ref: ProfileRef) -> None:
        """Gives the profile a turn now, whatever became of its last."""
        self._back_off.pop(ref, None)
        self.errors.pop(ref, None)
        self._schedule(ref, 0)

    def drop(self, lost: Callable[[ProfileRef], bool]) -> None:
        for ref in filter(lost, {*self._queue, *self._running, *self._timers}):
            self._queue.pop(ref, None)
            self._back_off.pop(ref, None)
            self.errors.pop(ref, None)
            if timer := self._timers.pop(ref, None):
                timer.cancel()
            if task := self._running.get(ref):
                task.cancel()

    async def due(self) -> AsyncIterator[ProfileRef]:
        """Each profile as its turn comes and there is room for it, without end."""
        while True:
            self._stirred.clear()
            while len(self._running) < self._width and (ref := self._next()):
                del self._queue[ref]
                yield ref
            await self._stirred.wait()

    async def serve(self, due: AsyncIterable[ProfileRef]) -> None:
        """Starts the turns that `due` gives, and when it is cancelled, cancels them."""
        try:
            async for ref in due:
                self._start(ref)
        finally:
            self.drop(lambda _: True)
            await asyncio.gather(*self._running.values(), return_exceptions=True)

    async def run(self) -> None:
        await self.serve(self.due())

    def _next(self) -> ProfileRef | None:
        return next((ref for ref in self._queue if ref not in self._running), None)

    def _start(self, ref: ProfileRef) -> None:
        def finished(_: object) -> None:
            del self._running[ref]
            self._stirred.set()

        self._running[ref] = task = asyncio.create_task(self._take_turn(ref))
        task.add_done_callback(finished)

    def _schedule(self, ref: ProfileRef, delay: float) -> None:
        loop = asyncio.get_running_loop()
        if timer := self._timers.get(ref):
            if delay and timer.when() <= loop.time() + delay:
                return
            self._timers.pop(ref).cancel()
        if delay:
            self._timers[ref] = loop.call_later(delay, self._schedule, ref, 0)
        else:
            self._queue[ref] = None
            self._stirred.set()

    async def _take_turn(self, ref: ProfileRef) -> None:
        go_to_background()
        started = time.perf_counter()
        try:
            delay = await self._turn(ref)
        except Exception as error:
            delay = self._note(ref, error)
        else:
            self._back_off.pop(ref, None)
            self.errors.pop(ref, None)
            metrics.STAGE_SECONDS.labels(self._stage).observe(time.perf_counter() - started)
        # To the back of the queue, even if it was woken during its turn.
        if ref in self._queue:
            del self._queue[ref]
            delay = delay if ref in self._back_off else 0
        if delay is not None:
            self._schedule(ref, delay)

    def _note(self, ref: ProfileRef, error: Exception) -> float:
        metrics.STAGE_ERRORS.labels(self._stage).inc()
        self.errors[ref] = error
        delay = min(self._back_off.get(ref, FIRST_BACK_OFF_SECONDS / 2) * 2, LONGEST_BACK_OFF_SECONDS)
        # A flush during the turn asked for a fresh attempt, which this failure says nothing about.
        if ref not in self._queue or ref in self._back_off:
            self._back_off[ref] = delay
        log.warning("%s of profile %s will be tried again: %s", self._stage, ref.scope, explain(error))
        return delay
