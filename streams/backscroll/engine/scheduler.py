"""Whose turn it is at a stage, so that one profile's backfill does not starve another's live traffic."""

import asyncio
import logging
import time
from collections import defaultdict, deque
from collections.abc import AsyncIterable, Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from backscroll import metrics
from backscroll.memories.context import ProfileContext
from backscroll.model.errors import explain
from backscroll.model.ids import ProfileRef
from backscroll.tasks import together

Item = TypeVar("Item")

FIRST_BACK_OFF_SECONDS = 0.5
LONGEST_BACK_OFF_SECONDS = 30
# Reached at the fifth failure in a row.
LASTING_BACK_OFF_SECONDS = 8
# Intake can outrun a later stage without limit. What is past this waits in the store alone.
MOST_ITEMS = 50_000

Step = Callable[[ProfileContext, Sequence[Item]], Awaitable[float | None]]
"""Does a bounded amount of work. If it left some in the store, it returns the seconds until that is due."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Work(Generic[Item]):
    """What one stage passes to the next: a profile, and which of its stored records to work on."""

    ref: ProfileRef
    items: Sequence[Item] = ()


@dataclass(frozen=True)
class Batching(Generic[Item]):
    """For a stage that works on named records."""

    take: Callable[[Iterable[Item]], list[Item]]
    """The first of the waiting items, as many as one step should have."""
    recover: Callable[[ProfileContext], Awaitable[tuple[Sequence[Item], bool]]]
    """Some of the items that wait in the store, and whether there may be more."""


class FairScheduler(Generic[Item]):
    """Up to `width` profiles run a step at once, and each runs one at a time. A failed step is repeated."""

    def __init__(
        self,
        stage: str,
        context: Callable[[ProfileRef], ProfileContext],
        width: int,
        batching: Batching[Item] | None = None,
        *,
        linger: float = 0,
        hold: Callable[[ProfileRef], float] = lambda _: 0,
    ) -> None:
        """New work waits `linger` seconds for more to join it. `hold` gives seconds to put a step off."""
        self._stage = stage
        self._context = context
        self._width = width
        self._batching = batching
        self._linger = linger
        self._hold = hold
        self._items: defaultdict[ProfileRef, deque[Item]] = defaultdict(deque)
        self._item_count = 0
        self._to_recover: set[ProfileRef] = set()
        self._ready: dict[ProfileRef, None] = {}
        self._running: dict[ProfileRef, asyncio.Task[None]] = {}
        self._timers: dict[ProfileRef, asyncio.TimerHandle] = {}
        self._back_off: dict[ProfileRef, float] = {}
        self._changed = asyncio.Event()
        self.errors: dict[ProfileRef, Exception] = {}
        """Why a profile's last step failed."""

    def submit(self, work: Work[Item]) -> None:
        if not self._batching or self._item_count + len(work.items) > MOST_ITEMS:
            self.wake(work.ref)
        elif work.items:
            self._add(work.ref, work.items)
            self._schedule_unless_backing_off(work.ref)

    def wake(self, ref: ProfileRef) -> None:
        """Has the stage look in the store for the profile's work, once it has done what it was sent."""
        self._to_recover.add(ref)
        self._schedule_unless_backing_off(ref)

    def run_now(self, ref: ProfileRef) -> None:
        """`wake`, without lingering or backing off."""
        self._clear_failure(ref)
        self._to_recover.add(ref)
        self._schedule(ref, 0)

    def drop(self, lost: Callable[[ProfileRef], bool]) -> None:
        for ref in filter(lost, {*self._ready, *self._running, *self._timers}):
            self._ready.pop(ref, None)
            self._to_recover.discard(ref)
            self._item_count -= len(self._items.pop(ref, ()))
            self._clear_failure(ref)
            if timer := self._timers.pop(ref, None):
                timer.cancel()
            if task := self._running.get(ref):
                task.cancel()

    def lasting_error(self) -> Exception | None:
        """Why some profile's step has been failing again and again."""
        return next(
            (self.errors[ref] for ref, s in self._back_off.items() if s >= LASTING_BACK_OFF_SECONDS), None
        )

    async def serve(self, stream: AsyncIterable[Work[Item]], step: Step[Item]) -> None:
        """`run`, on the work that the stream brings."""

        async def receive() -> None:
            async for work in stream:
                self.submit(work)

        await together(receive(), self.run(step))

    async def run(self, step: Step[Item]) -> None:
        """Gives the profiles their turns at the step, until it is cancelled."""
        try:
            while True:
                self._changed.clear()
                while len(self._running) < self._width and (ref := self._next()):
                    del self._ready[ref]
                    self._start(ref, step)
                await self._changed.wait()
        finally:
            self.drop(lambda _: True)
            await asyncio.gather(*self._running.values(), return_exceptions=True)

    def _next(self) -> ProfileRef | None:
        return next((ref for ref in self._ready if ref not in self._running), None)

    def _start(self, ref: ProfileRef, step: Step[Item]) -> None:
        def finished(_: object) -> None:
            del self._running[ref]
            self._changed.set()

        self._running[ref] = task = asyncio.create_task(self._take_turn(ref, step))
        task.add_done_callback(finished)

    async def _take_turn(self, ref: ProfileRef, step: Step[Item]) -> None:
        started = time.perf_counter()
        try:
            delay = self._hold(ref) or await self._run_step(ref, step)
        except Exception as error:
            delay = self._note_failure(ref, error)
        else:
            self._clear_failure(ref)
            metrics.STAGE_SECONDS.labels(self._stage).observe(time.perf_counter() - started)
        # To the back of the queue, even if it was woken during its turn.
        if ref in self._ready:
            del self._ready[ref]
            delay = delay if ref in self._back_off else 0
        if delay is not None:
            self._schedule(ref, delay)

    async def _run_step(self, ref: ProfileRef, step: Step[Item]) -> float | None:
        """Returns the seconds until the profile needs another turn, if it does."""
        profile = self._context(ref)
        if not self._batching:
            self._to_recover.discard(ref)
            return await step(profile, ())
        waiting = self._items.get(ref, ())
        items = self._batching.take(waiting)
        # Judged before the step: steady traffic adds to the queue during each, and would starve recovery.
        caught_up = len(items) == len(waiting)
        if items:
            # They stay first in the queue until the step has succeeded.
            if await step(profile, items) is not None:
                self._to_recover.add(ref)
            self._remove_first(ref, len(items))
        if caught_up and ref in self._to_recover:
            self._to_recover.remove(ref)
            found, more = await self._batching.recover(profile)
            self._add(ref, found)
            if more:
                self._to_recover.add(ref)
        return 0 if ref in self._items or ref in self._to_recover else None

    def _add(self, ref: ProfileRef, items: Sequence[Item]) -> None:
        if items:
            self._items[ref] += items
            self._item_count += len(items)

    def _remove_first(self, ref: ProfileRef, count: int) -> None:
        for _ in range(count):
            self._items[ref].popleft()
        self._item_count -= count
        if not self._items[ref]:
            del self._items[ref]

    def _schedule_unless_backing_off(self, ref: ProfileRef) -> None:
        if ref not in self._back_off:
            self._schedule(ref, self._linger)

    def _schedule(self, ref: ProfileRef, delay: float) -> None:
        loop = asyncio.get_running_loop()
        if timer := self._timers.get(ref):
            if delay and timer.when() <= loop.time() + delay:
                return
            self._timers.pop(ref).cancel()
        if delay:
            self._timers[ref] = loop.call_later(delay, self._schedule, ref, 0)
        else:
            self._ready[ref] = None
            self._changed.set()

    def _note_failure(self, ref: ProfileRef, error: Exception) -> float:
        metrics.STAGE_ERRORS.labels(self._stage).inc()
        self.errors[ref] = error
        self._to_recover.add(ref)
        delay = min(self._back_off.get(ref, FIRST_BACK_OFF_SECONDS / 2) * 2, LONGEST_BACK_OFF_SECONDS)
        # A flush during the step asked for a fresh attempt, which this failure says nothing about.
        if ref not in self._ready or ref in self._back_off:
            self._back_off[ref] = delay
        log.warning("%s of profile %s will be tried again: %s", self._stage, ref.scope, explain(error))
        return delay

    def _clear_failure(self, ref: ProfileRef) -> None:
        self._back_off.pop(ref, None)
        self.errors.pop(ref, None)
