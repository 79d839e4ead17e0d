import pytest

from backscroll.engine import bulk_imports
from backscroll.model.ids import ProfileRef
from infra.harness.waiting import eventually
from tests.support.conversation import said

BUSY, QUIET = ProfileRef("default", "busy"), ProfileRef("default", "quiet")


@pytest.fixture
def policy():
    return bulk_imports.BulkImports()


def has_turn(policy, ref):
    return not policy.hold(ref)


async def test_an_import_holds_back_its_own_stages_and_no_other_profiles(policy):
    with policy.writing(BUSY, bulk_imports.BULK_MESSAGES), policy.writing(QUIET, 1):
        assert not has_turn(policy, BUSY)
        assert has_turn(policy, QUIET)


async def test_a_flush_ends_the_hold_though_the_import_goes_on(policy):
    with policy.writing(BUSY, bulk_imports.BULK_MESSAGES):
        policy.release(BUSY)
        with policy.writing(BUSY, bulk_imports.BULK_MESSAGES):
            assert has_turn(policy, BUSY)


async def test_an_endless_import_does_not_hold_its_stages_for_ever(policy, monkeypatch):
    monkeypatch.setattr(bulk_imports, "LONGEST_HOLD_SECONDS", 0.01)
    with policy.writing(BUSY, bulk_imports.BULK_MESSAGES):
        await eventually(lambda: has_turn(policy, BUSY))


async def test_an_import_is_finished_without_a_flush(sqlite_backend, monkeypatch):
    monkeypatch.setattr(bulk_imports, "BULK_MESSAGES", 1)
    async with sqlite_backend.connect(window_idle_seconds=0.01) as memory:
        team = memory.profile("team")
        await team.ingest([said("Ana", "The staging port is 8080.")], wait=False)

        async def finished():
            status = await team.status()
            return (status.memories, status.pending) == (1, 0)

        await eventually(finished)
