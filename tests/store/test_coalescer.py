import asyncio

import pytest

from backscroll.model.errors import Unavailable
from backscroll.store.opensearch.coalescer import Coalescer


class Gate:
    """A request that stays in flight until the gate opens."""

    def __init__(self):
        self.sent, self.error = [], None
        self.entered, self.open = asyncio.Event(), asyncio.Event()
        self.coalescer = Coalescer(self.send, lanes=1, capacity=4, weigh=len)

    async def send(self, items):
        self.sent.append(items)
        self.entered.set()
        await self.open.wait()
        if self.error:
            raise self.error
        return [item.upper() for item in items]

    def submit(self, *items):
        return asyncio.create_task(self.coalescer.submit(items))


async def test_a_call_is_never_answered_by_a_request_that_began_before_it():
    gate = Gate()
    first = gate.submit("a")
    await gate.entered.wait()
    later = gate.submit("b"), gate.submit("c", "d")
    gate.open.set()
    assert await asyncio.gather(first, *later) == [["A"], ["B"], ["C", "D"]]
    assert gate.sent == [["a"], ["b", "c", "d"]]


async def test_a_request_holds_no_more_than_its_capacity_unless_one_item_does():
    gate = Gate()
    gate.open.set()
    assert await gate.submit("aa", "bb", "c", "dddddd", "e") == ["AA", "BB", "C", "DDDDDD", "E"]
    assert gate.sent == [["aa", "bb"], ["c"], ["dddddd"], ["e"]]


async def test_cancelling_one_caller_leaves_the_others_their_results():
    gate = Gate()
    cancelled, kept = gate.submit("a"), gate.submit("b")
    await gate.entered.wait()
    cancelled.cancel()
    gate.open.set()
    assert await kept == ["B"]


async def test_an_outage_fails_the_whole_queue_at_once_and_later_calls_work():
    gate = Gate()
    gate.error = Unavailable("down")
    calls = [gate.submit("aaaa") for _ in range(5)]
    gate.open.set()
    for call in calls:
        with pytest.raises(Unavailable):
            await call
    assert len(gate.sent) == 1
    gate.error = None
    assert await gate.submit("b") == ["B"]
