import asyncio
from contextlib import asynccontextmanager

from backscroll import Unavailable
from backscroll.engine.scheduler import FairScheduler
from backscroll.model.ids import ProfileRef
from infra.harness.waiting import eventually

BUSY, QUIET = ProfileRef("default", "busy"), ProfileRef("default", "quiet")


@asynccontextmanager
async def running(turn):
    rota = FairScheduler("test", turn, width=1)
    task = asyncio.create_task(rota.run())
    yield rota
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)


async def test_a_profile_with_endless_work_does_not_starve_another():
    turns = []

    async def turn(ref):
        turns.append(ref)
        if len(turns) == 3:
            rota.wake(QUIET)
        return 0 if ref == BUSY else None

    async with running(turn) as rota:
        rota.wake(BUSY)
        await eventually(lambda: len(turns) > 5)
    assert turns[:5] == [BUSY, BUSY, BUSY, QUIET, BUSY]


async def test_a_failed_turn_is_repeated_and_its_error_cleared():
    failures = [Unavailable("down")]

    async def turn(_):
        if failures:
            raise failures.pop()

    async with running(turn) as rota:
        rota.wake(BUSY)
        assert str((await eventually(lambda: dict(rota.errors)))[BUSY]) == "down"
        await eventually(lambda: not rota.errors)


async def test_dropping_a_profile_cancels_its_turn_and_frees_its_place():
    started = []

    async def turn(ref):
        started.append(ref)
        await asyncio.Event().wait()

    async with running(turn) as rota:
        rota.wake(BUSY)
        rota.wake(QUIET)
        await eventually(lambda: started)
        rota.drop(lambda ref: ref == BUSY)
        await eventually(lambda: started == [BUSY, QUIET])
