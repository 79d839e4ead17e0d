from contextlib import asynccontextmanager

from hypothesis import given
from hypothesis import strategies as st

from backscroll import Message
from backscroll.engine import Engine
from backscroll.model import clock
from backscroll.model.ids import ProfileRef
from backscroll.model.requests import Ingest
from backscroll.pipeline import window
from backscroll.pipeline.emit import emit_memories
from backscroll.pipeline.extract.chunks import extract_chunks
from backscroll.pipeline.extract.rule_extractor import RuleExtractor
from backscroll.pipeline.message_records import message_record
from backscroll.store import tags
from backscroll.store.records import ChunkRecord, MemoryRecord, MessageRecord
from infra.harness.waiting import eventually
from tests.support.conversation import said


@asynccontextmanager
async def ingested(backend, messages):
    """A profile whose background stages are not running."""
    engine, ref = await Engine.open(backend.settings(), backend.store()), ProfileRef("default", "team")
    try:
        await engine.write(ref, [(Ingest.parse({"messages": messages}), clock.stamp_now())])
        yield engine.stages.profile(ref)
    finally:
        await engine.close()


@given(st.lists(st.integers(1, 15_000), max_size=20))
def test_cutting_keeps_every_message_in_order_and_no_chunk_is_too_large(lengths):
    messages = [
        message_record(Message(content="x" * n), "s", clock.stamp(0, i)) for i, n in enumerate(lengths)
    ]
    full, rest = window.cut(messages)
    assert [message for piece in [*full, rest] for message in piece] == messages
    for piece in [*full, rest]:
        assert len(piece) == 1 or sum(len(m.content) for m in piece) <= window.CHUNK_CHARACTERS


async def test_full_chunks_close_at_once_and_overlap_by_two_messages(backend):
    async with ingested(backend, [said("Ana", f"{n} " + "word " * 600, id=n) for n in range(8)]) as profile:
        _, wait = await window.close_due_windows(profile, window.WindowPolicy(600, 600, modelled=False))
        await profile.refresh()
        first, second = await profile.records.scan(ChunkRecord)
    assert [len(first.members), len(second.members)] == [3, 3]
    assert set(second.context) == {member.id for member in first.members[-2:]}
    assert wait > 0


async def test_extraction_works_on_the_chunks_that_it_is_sent(backend):
    messages = [said("Ana", f"The {name} port is 8080.", sessionId=name) for name in ("staging", "gateway")]
    async with ingested(backend, messages) as profile:
        (first, second), _ = await window.close_due_windows(
            profile, window.WindowPolicy(0, 0, modelled=False)
        )
        await extract_chunks(profile, RuleExtractor(), [second, "finished-before"], emit_memories)
        await profile.refresh()

        assert [memory.sessions for memory in await profile.records.scan(MemoryRecord)] == [("gateway",)]
        assert [chunk.id for chunk in await profile.records.scan(ChunkRecord)] == [first]


async def test_an_idle_window_closes_without_a_flush(team):
    await team.ingest([said("Ana", "The staging port is 8080.")], wait=False)

    async def remembered():
        return (await team.list()).memories

    assert (await eventually(remembered))[0].content == "The staging port is 8080."


async def test_work_left_at_close_resumes_when_the_profile_is_next_used(backend):
    async with backend.connect(window_idle_seconds=600) as memory:
        await memory.profile("team").ingest([said("Ana", "The staging port is 8080.")], wait=False)
    async with backend.connect() as memory:

        async def finished():
            status = await memory.profile("team").status()
            return status if not status.pending else None

        assert (await eventually(finished)).memories == 1


async def test_a_backlog_of_large_messages_is_read_a_few_at_a_time_and_all_windowed(
    sqlite_backend, monkeypatch
):
    monkeypatch.setattr("backscroll.store.collection.BATCH_CHARACTERS", 100_000)
    messages = [said("Ana", "word " * 1200, id=n, sessionId=f"s{n % 2}") for n in range(100)]
    async with ingested(sqlite_backend, messages) as profile:
        left = [100]
        while (await window.close_due_windows(profile, window.WindowPolicy(0, 0, modelled=False)))[0]:
            left.append(len(await profile.records.scan(MessageRecord, tags.DUE_WINDOW)))
        assert left[1] > 50
        assert len(await profile.records.scan(ChunkRecord)) == 100
