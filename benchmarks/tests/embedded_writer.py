"""Applies the trial's script to an embedded store from a given step on, and prints each step that is done.

A step that is refused is reported, and tried again once a line arrives on stdin.
"""

import asyncio
import itertools
import sys

from backscroll import Unavailable
from backscroll.client.embedded import EmbeddedTransport
from backscroll.client.transport import opened
from backscroll.model.ids import ProfileRef
from backscroll.model.requests import operation
from backscroll.settings import Settings
from benchmarks.faults.script import Script, Write

SEED = 3
PROFILES = Script(SEED, 4).profiles
FLUSH_EVERY = 5


def writes():
    steps = Script(SEED, len(PROFILES))
    return (step for step in steps if isinstance(step, Write) and step.route != "aborted")


async def apply(transport, number, write):
    ref = ProfileRef.parse(write.profile)
    value = write.value if "op" in write.value else {"op": "ingest", "messages": [write.value]}
    await transport.call(ref, operation(value["op"]).parse(value))
    # Keeps the later stages busy too.
    if number % FLUSH_EVERY == 0:
        await transport.call(ref, operation("flush")())


async def main(start):
    async with opened(EmbeddedTransport(Settings.load())) as transport:
        for number, write in itertools.islice(enumerate(writes()), start, None):
            while True:
                try:
                    await apply(transport, number, write)
                    break
                except Unavailable as error:
                    print(error, flush=True)
                    await asyncio.to_thread(input)
            print(number, flush=True)


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1])))
