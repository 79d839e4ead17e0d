import asyncio
from contextlib import asynccontextmanager
from itertools import islice

from backscroll import Unavailable
from backscroll.engine.scheduler import MOST_ITEMS, Batching, FairScheduler, Work
from backscroll.model.ids import ProfileRef
from backscroll.tasks import stopping
from infra.harness.waiting import eventually

BUSY, QUIET = ProfileRef("default", "busy"), ProfileRef("default", "quiet")


@asynccontextmanager
async def running(step, stored=()):
    """A stage that takes two items a step, for one profile at a time. Recovery finds `stored`."""

    async def recover(_):
        return stored, False

    scheduler = FairScheduler("test", lambda ref: ref, 1, Batching(lambda q: list(islice(q, 2)), recover))
    async with stopping([asyncio.create_task(scheduler.run(step))]):
        yield scheduler


class Recorder(list):
    async def __call__(self, _, items):
        self.append("".join(items))


async def test_a_profile_with_a_backlog_does_not_starve_another():
    async with running(steps := Recorder()) as scheduler:
        scheduler.submit(Work(BUSY, "abcde"))
        scheduler.submit(Work(QUIET, "z"))
        await eventually(lambda: steps == ["ab", "z", "cd", "e"])


async def test_the_store_is_read_only_when_woken_and_after_what_was_sent():
    async with running(steps := Recorder(), stored="xy") as scheduler:
        scheduler.submit(Work(BUSY, "a"))
        await eventually(lambda: steps == ["a"])
        scheduler.wake(BUSY)
        scheduler.submit(Work(BUSY, "b"))
        await eventually(lambda: steps == ["a", "b", "xy"])


async def test_steady_traffic_does_not_starve_what_waits_in_the_store():
    steps = []

    async def step(ref, items):
        steps.extend(items)
        scheduler.submit(Work(ref, "a"))

    async with running(step, stored="x") as scheduler:
        scheduler.submit(Work(BUSY, "a"))
        scheduler.wake(BUSY)
        await eventually(lambda: len(steps) > 10)
        assert "x" in steps


async def test_more_than_the_queue_holds_is_found_in_the_store():
    async with running(steps := Recorder(), stored="xy") as scheduler:
        scheduler.submit(Work(BUSY, "a" * (MOST_ITEMS + 1)))
        await eventually(lambda: steps == ["xy"])


async def test_a_failed_step_is_repeated_with_its_items_and_its_error_cleared():
    steps = []

    async def step(_, items):
        steps.append("".join(items))
        if len(steps) == 1:
            raise Unavailable("down")

    async with running(step) as scheduler:
        scheduler.submit(Work(BUSY, "abc"))
        assert str((await eventually(lambda: dict(scheduler.errors)))[BUSY]) == "down"
        await eventually(lambda: steps == ["ab", "ab", "c"])
        assert not scheduler.errors


async def test_dropping_a_profile_cancels_its_step_and_frees_its_place():
    started = []

    async def step(ref, _):
        started.append(ref)
        await asyncio.Event().wait()

    async with running(step) as scheduler:
        scheduler.submit(Work(BUSY, "abc"))
        scheduler.submit(Work(QUIET, "z"))
        await eventually(lambda: started)
        scheduler.drop(lambda ref: ref == BUSY)
        await eventually(lambda: started == [BUSY, QUIET])
