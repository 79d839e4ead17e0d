"""A worker whose engine has bugs that a test can set off by name."""

import asyncio
import sys

from backscroll.agents import topology
from backscroll.agents.worker import run_worker
from backscroll.engine import Engine
from backscroll.model.errors import Unavailable
from backscroll.settings import Settings

write, read, announced = Engine.write, Engine.read, topology.announced_chunks
outages = [Unavailable("The store is away")] * 2


async def faulty_write(self, ref, writes):
    if "poison" in repr(writes):
        raise ValueError(repr(writes))
    if ref.name == "outage" and outages:
        raise outages.pop()
    if ref.name == "stuck":
        await asyncio.Event().wait()
    return await write(self, ref, writes)


async def faulty_read(self, ref, request):
    if "poison" in repr(request):
        raise ValueError(repr(request))
    if ref.name == "stuck":
        await asyncio.Event().wait()
    return await read(self, ref, request)


def faulty_announced(records):
    if records[-1].key == b"crash":
        raise ValueError("poison")
    return announced(records)


Engine.write, Engine.read, topology.announced_chunks = faulty_write, faulty_read, faulty_announced
sys.exit(run_worker(Settings.load(), {"ingest", "recall"}))
