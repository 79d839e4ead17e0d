"""Ingests, edits and deletions that wait together on a partition are applied in one write."""

import asyncio
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from backscroll.engine import Engine
from backscroll.model.clock import stamp
from backscroll.model.ids import ProfileRef
from backscroll.model.requests import DeleteMessage, Edit, Ingest
from backscroll.settings import Settings
from backscroll.store.records import MessageRecord
from backscroll.store.sqlite import SqliteStore

TEAM = ProfileRef("default", "team")

names = st.sampled_from("abc")
words = st.sampled_from(["The port is 80.", "The port is 81.", "Hello."])
messages = st.lists(st.fixed_dictionaries({"externalId": names, "content": words}), max_size=3)
requests = st.one_of(
    st.builds(Ingest, messages=messages, session_id=st.just("s")),
    st.builds(Edit, session_id=st.just("s"), external_id=names, content=words),
    st.builds(DeleteMessage, session_id=st.just("s"), external_id=names),
)


async def applied(batches):
    """The replies, and then the stored messages."""
    with tempfile.TemporaryDirectory() as home:
        engine = await Engine.open(Settings(home=Path(home)), SqliteStore(Path(home)))
        try:
            replies = [
                await outcome.result()
                for batch in batches
                for outcome in (await engine.write(TEAM, batch)).outcomes
            ]
            stored = await engine.stages.profile(TEAM).records.scan(MessageRecord)
        finally:
            await engine.close()
    return replies, [message.replace(token=None) for message in stored]


@settings(max_examples=30, deadline=None)
@given(st.lists(requests, min_size=2, max_size=8), st.integers(0, 3))
def test_sharing_a_write_changes_neither_the_replies_nor_what_is_stored(history, cut):
    writes = [(request, stamp(1_700_000_000_000, offset)) for offset, request in enumerate(history)]
    shared = asyncio.run(applied([writes[:cut], writes[cut:]]))
    assert shared == asyncio.run(applied([[write] for write in writes]))
