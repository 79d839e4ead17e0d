"""The embedded store, in a process that is killed or runs out of room."""

import itertools
import os
import random
import re
import resource
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from backscroll import Client
from backscroll.client.embedded import EmbeddedTransport
from backscroll.client.transport import opened
from backscroll.settings import Settings
from benchmarks.faults.audit import Shown, audit, wrong
from benchmarks.faults.ledger import Ledger
from benchmarks.faults.script import WORD
from benchmarks.tests.embedded_writer import PROFILES, apply, writes
from infra.harness.worker import ROOT

pytestmark = pytest.mark.slow

KILLS = 5
STEPS_BETWEEN_KILLS = (40, 90)
LONGEST_STEP_SECONDS = 0.02
STEPS_WITH_ROOM = 40


@contextmanager
def writer(home, start):
    command = [sys.executable, "-m", "benchmarks.tests.embedded_writer", str(start)]
    env = {**os.environ, "BACKSCROLL_HOME": str(home), "PYTHONPATH": str(ROOT)}
    with subprocess.Popen(
        command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as child:
        try:
            yield child
        finally:
            child.kill()


def acknowledged(child, steps):
    """Lets it do so many steps, and gives the number of the next."""
    return [int(child.stdout.readline()) for _ in range(steps)][-1] + 1


def killed(child, done):
    """The number of the first step that it never acknowledged."""
    child.kill()
    return max([done, *(int(line) + 1 for line in child.stdout)])


async def finished(home, start, stop):
    """Applies these steps here, and checks the store against the ledger of all the steps before `stop`."""
    ledger, settings = Ledger(), Settings.load(home=home)
    async with opened(EmbeddedTransport(settings)) as transport:
        for number, write in enumerate(itertools.islice(writes(), stop)):
            ledger.write(write)
            if number >= start:
                await apply(transport, number, write)
    async with Client(EmbeddedTransport(settings)) as memory:
        for name in PROFILES:
            await memory.profile(name).flush()
        shown = await Shown.by(memory, PROFILES)
        exported = [record for name in PROFILES async for record in memory.profile(name).export()]
    assert wrong(audit(ledger, shown, set(WORD.findall(str(exported))))) == {}
    return shown.messages, shown.versions(), [kept.id for _, kept in shown.memories]


async def test_sigkill_at_random_moments_loses_nothing_and_ends_as_an_undisturbed_run(tmp_path):
    chance, done = random.Random(1), 0
    for _ in range(KILLS):
        with writer(tmp_path / "killed", done) as child:
            done = acknowledged(child, chance.randint(*STEPS_BETWEEN_KILLS))
            # Not a wait: it moves the kill into the middle of a step.
            time.sleep(chance.uniform(0, LONGEST_STEP_SECONDS))
            done = killed(child, done)

    assert await finished(tmp_path / "killed", done, done + 1) == await finished(
        tmp_path / "calm", 0, done + 1
    )


@pytest.fixture
def size_limit(tmp_path):
    """No file may grow."""
    if not hasattr(resource, "prlimit"):
        pytest.skip("this system cannot change another process's limits")

    def set_room(child, room):
        _, most = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.prlimit(child.pid, resource.RLIMIT_FSIZE, (most if room else 2**16, most))

    return tmp_path, set_room


@pytest.fixture
def small_disk(tmp_path):
    """A file system of its own, which another file fills."""
    mount = ["mount", "-t", "tmpfs", "-o", "size=96m", "tmpfs", tmp_path]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting is not allowed here")

    def set_room(_, room):
        with (tmp_path / "ballast").open("wb", buffering=0) as ballast:
            if not room:
                with pytest.raises(OSError, match="No space"):
                    while True:
                        ballast.write(bytes(2**20))

    yield tmp_path, set_room
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


@pytest.mark.parametrize(
    ("disk", "cause"), [("size_limit", "disk I/O error"), ("small_disk", "disk is full|No space left")]
)
async def test_a_full_disk_is_named_and_the_same_process_goes_on_once_there_is_room(request, disk, cause):
    folder, set_room = request.getfixturevalue(disk)
    home = folder / "home"
    with writer(home, 0) as child:
        acknowledged(child, STEPS_WITH_ROOM)
        set_room(child, False)
        refusal = next(line for line in child.stdout if not line.strip().isdigit())
        set_room(child, True)
        print(file=child.stdin, flush=True)
        done = killed(child, acknowledged(child, STEPS_WITH_ROOM))

    assert re.search(rf"{re.escape(str(home))}.*: .*({cause})", refusal)
    await finished(home, done, done + 1)
