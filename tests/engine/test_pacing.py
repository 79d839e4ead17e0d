import asyncio
import time

from backscroll import pacing


def slow(item):
    """Outlasts a slice."""
    ends = time.monotonic() + 2 * pacing.LONG_SLICE_SECONDS
    while time.monotonic() < ends:
        pass
    return item


async def test_other_tasks_run_between_the_slices_of_bulk_work():
    order = []
    asyncio.get_running_loop().call_soon(order.append, "other")
    await pacing.paced(lambda item: order.append(slow(item)), "ab")
    assert order == ["a", "other", "b"]


async def test_bulk_work_finishes_beside_a_question_that_never_ends(monkeypatch):
    monkeypatch.setattr(pacing, "URGENT_SECONDS", 3600)
    asked = asyncio.Event()

    async def question():
        with pacing.urgently():
            asked.set()
            await asyncio.Event().wait()

    asking = asyncio.create_task(question())
    await asked.wait()
    assert await pacing.paced(slow, range(3)) == [0, 1, 2]
    asking.cancel()
    await asyncio.gather(asking, return_exceptions=True)


async def test_a_question_does_not_give_way_to_itself():
    order = []
    asyncio.get_running_loop().call_soon(order.append, "other")
    with pacing.urgently():
        await pacing.paced(lambda item: order.append(slow(item)), "ab")
    assert order == ["a", "b"]


async def test_many_tasks_of_bulk_work_put_one_slice_in_a_pass_of_the_loop():
    passes, slices = 0, []
    working = asyncio.gather(
        *(pacing.paced(lambda n: slices.append((slow(n), passes)), range(3)) for _ in "abcd")
    )
    while not working.done():
        passes += 1
        await asyncio.sleep(0)
    # A task's first slice is free, so that short work never queues.
    later = [during for n, during in slices if n]
    assert len(set(later)) == len(later) == 8


async def test_a_request_does_not_queue_behind_the_backgrounds_tasks():
    order = []

    async def background():
        pacing.go_to_background()
        await pacing.paced(lambda _: order.append(slow("background")), range(2))

    await asyncio.gather(
        *(background() for _ in range(8)), pacing.paced(lambda _: order.append(slow("request")), range(2))
    )
    assert order[-1] == "background"
