"""Embedded clients in separate processes, on one store."""

import subprocess
import sys

import backscroll
from tests.support.conversation import all_memories

WRITER = """
import asyncio, sys, backscroll

async def write(days):
    async with backscroll.connect() as memory:
        team = memory.profile("team")
        for day in days:
            message = {"content": f"The staging port is {8000 + day}.", "timestamp": f"2026-01-{day:02}"}
            await team.ingest([message], "general")

asyncio.run(write(map(int, sys.argv[1:])))
"""


async def test_two_processes_write_one_profile_at_once():
    shares = [range(1, 21), range(28, 8, -1)]
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, *map(str, days)]) for days in shares]
    assert [writer.wait() for writer in writers] == [0, 0]

    async with backscroll.connect() as memory:
        team = memory.profile("team")
        status, memories = await team.flush(), await all_memories(team)
    assert (status.messages, status.pending) == (28, 0)
    assert [m.content for m in memories] == [f"The staging port is {8000 + day}." for day in range(28, 0, -1)]
    assert [m.superseded_by for m in memories] == [None, *(m.id for m in memories[:-1])]
