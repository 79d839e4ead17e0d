"""Clocks that are set back, and stamps that collide."""

import time
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backscroll.engine import Write
from backscroll.engine.dispatch import Appended
from backscroll.kafka.partition_clock import PartitionClocks
from backscroll.model import clock, requests
from infra.harness.waiting import eventually
from tests.lifecycle.stepping import appended, with_rig
from tests.support.conversation import contents

VIM, HELIX = "My favourite editor is Vim.", "My favourite editor is Helix."
HOUR_MS = 3_600_000


@pytest.fixture
def error(monkeypatch):
    """Set its `ms` to how wrong this machine's clock is."""
    error = SimpleNamespace(ms=0)
    monkeypatch.setattr(clock, "time", SimpleNamespace(time_ns=lambda: time.time_ns() + error.ms * 10**6))
    monkeypatch.setattr(clock, "_last", "")
    return error


ERASURES = {
    "forget": lambda client, team, memory: team.forget(memory.id),
    "forget_message": lambda client, team, memory: team.forget_message(memory.sources[0].id),
    "delete": lambda client, team, memory: team.delete(memory.id),
    "delete_session": lambda client, team, memory: team.delete_session("s"),
    "delete_profile": lambda client, team, memory: client.delete_profile("team"),
}


@pytest.mark.parametrize("name", ERASURES)
async def test_another_process_erases_what_was_written_while_the_clock_was_fast(sqlite_backend, error, name):
    async with sqlite_backend.connect() as fast, sqlite_backend.connect() as client:
        team = client.profile("team")
        await team.flush()
        error.ms = HOUR_MS
        memory = await fast.profile("team").remember(VIM, "s")
        error.ms = 0
        await ERASURES[name](client, team, memory)
        assert await contents(team) == []


async def test_a_store_with_no_record_of_its_clock_goes_on_from_its_latest_write(sqlite_backend, error):
    error.ms = HOUR_MS
    async with sqlite_backend.connect() as client:
        await client.profile("team").remember(VIM)
        await client.delete_profile("team")
        await client.profile("team").remember(VIM)
    error.ms = 0
    next(sqlite_backend.settings().home.rglob("CLOCK")).unlink()
    async with sqlite_backend.connect() as client:
        team = client.profile("team")
        assert (await team.ingest([{"content": HELIX}], wait=False)).accepted == 1

        async def replaced():
            return await contents(team) == [HELIX]

        await eventually(replaced)


def test_a_partitions_time_never_falls_and_is_the_same_wherever_a_replay_starts(sqlite_backend):
    steps = st.lists(st.sampled_from([0, 1, 400, 5000, -3, -HOUR_MS, HOUR_MS]), min_size=1, max_size=12)
    partitions = iter(range(10_000))

    async def read(clocks, records, size):
        batches = [records[at : at + size] for at in range(0, len(records), size)]
        return [record.timestamp for batch in batches for record in await clocks.corrected(batch)]

    def trial(run, rig):
        catalog = rig.engine.services.catalog

        @settings(max_examples=60)
        @given(st.lists(steps, min_size=1, max_size=3), st.integers(1, 4))
        def check(topics, size):
            partition, clocks, ms, latest = next(partitions), PartitionClocks(catalog), 10**12, 0
            for number, topic in enumerate(topics):
                records = appended(partition, [ms := ms + step for step in [7 + number, *topic]])
                times = run(read(clocks, records, size))
                assert times == sorted(times) and times[0] > latest
                if number == 0 and min(topic) >= 0:
                    assert times == [record.timestamp for record in records]
                for start in range(len(records)):
                    assert run(read(PartitionClocks(catalog), records[start:], 3)) == times[start:]
                latest = times[-1]

        check()

    with_rig(sqlite_backend, trial)


async def test_a_worker_that_takes_over_just_as_the_clock_is_set_back_notices(rig):
    records = appended(0, [10**12, 10**12 + 500, 10**12 - HOUR_MS])
    first, second = (PartitionClocks(rig.engine.services.catalog) for _ in range(2))
    await first.corrected(records[:1])
    await first.corrected(records[1:2])
    assert (await second.corrected(records[2:]))[0].timestamp >= records[1].timestamp


@pytest.mark.parametrize("erased", ["chess", "hiking"])
@pytest.mark.parametrize("op", ["delete", "deleteSession"])
async def test_two_partitions_may_give_two_remembers_one_stamp(sqlite_rig, op, erased):
    team, stamp = sqlite_rig.profile(), sqlite_rig.stamp()
    writes = [
        Write(requests.Remember(content=f"I like {name}.", session_id=name), stamp, Appended(stamp, number))
        for number, name in enumerate(["chess", "hiking"])
    ]
    await team.apply(*writes)
    await team.catch_up()
    assert len(await team.memories()) == 2

    await team.write(op, **({"id": await team.id_of(erased)} if op == "delete" else {"session_id": erased}))
    await team.apply(*reversed(writes))
    await team.catch_up()
    ((content, _, sources),) = await team.outline()
    assert erased not in content and sources == 1
