import asyncio

from backscroll.tasks import map_in_slices


async def test_other_tasks_run_while_bulk_work_is_mapped():
    interrupted = asyncio.Event()
    asyncio.get_running_loop().call_soon(interrupted.set)

    def until_interrupted():
        while not interrupted.is_set():
            yield 1

    assert set(await map_in_slices(str, until_interrupted())) == {"1"}
