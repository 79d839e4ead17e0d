from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backscroll import InvalidInput, Message
from backscroll.model import clock, limits, requests
from backscroll.model.ids import ProfileRef, digest
from backscroll.model.message import session_from_opening

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: (
        st.lists(inner) | st.dictionaries(st.sampled_from(["type", "text", "content", "input"]), inner)
    ),
    max_leaves=8,
)
FIELDS = [
    "content",
    "role",
    "timestamp",
    "author",
    "externalId",
    "sessionId",
    "url",
    "editedAt",
    "tool_calls",
]


@given(
    st.fixed_dictionaries({"content": JSON | st.text(min_size=1)}, optional=dict.fromkeys(FIELDS[1:], JSON))
)
def test_any_object_is_a_message_that_survives_the_wire_or_invalid_input(data):
    try:
        message = Message.parse(data)
    except InvalidInput as error:
        assert '"' in str(error)
    else:
        assert Message.parse(message.to_json()) == message


@pytest.mark.parametrize(
    "written",
    [
        "2026-04-15T12:30:00Z",
        "2026-04-15 09:30-03:00",
        "2026-04-15T12:30",
        1776256200,
        1776256200000,
        "1776256200.0",
    ],
)
def test_a_timestamp_is_iso_8601_or_epoch_seconds_or_milliseconds(written):
    assert Message.parse({"content": "x", "timestamp": written}).timestamp == datetime(
        2026, 4, 15, 12, 30, tzinfo=UTC
    )


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        ({}, '"content" is required'),
        ({"content": " "}, '"content" is empty'),
        ({"content": "é" * (limits.CONTENT_BYTES // 2 + 1)}, '"content" is over the limit of 512 KiB'),
        ({"content": "x", "timestamp": "soon"}, '"timestamp" is not a date: "soon"'),
        ({"content": "x", "author": "名" * 257}, '"author" should have at most 256 characters'),
        ("hello", "the value must be a JSON object"),
    ],
)
def test_a_bad_message_is_refused_by_field(data, complaint):
    with pytest.raises(InvalidInput) as refused:
        Message.parse(data)
    assert str(refused.value) == complaint


def test_parts_are_their_text_and_tool_traffic_is_not_a_persons_words():
    parts = [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "Hi"}, {"type": "image_url"}]
    assert Message.parse({"content": parts}).content == "Hi"
    result = Message.parse({"role": "user", "content": [{"type": "tool_result", "content": "exit 0"}]})
    assert (result.role, result.content) == ("tool", "exit 0")
    call = {"function": {"name": "ls", "arguments": "{}"}}
    assert Message.parse({"role": "assistant", "content": None, "tool_calls": [call]}).content == "ls({})"


def test_a_growing_transcript_keeps_its_session():
    opening = [Message(role="system", content="Be brief."), Message(content="Hello")]
    grown = [*opening, Message(role="assistant", content="Hi")]
    assert session_from_opening(opening) == session_from_opening(grown)
    assert session_from_opening(opening) != session_from_opening([opening[0], Message(content="Bye")])


@given(*[st.lists(st.none() | st.text("1:-a", max_size=3), max_size=3)] * 2)
def test_different_fields_never_share_a_digest(first, second):
    assert (digest(*first) == digest(*second)) == (first == second)


@given(*[st.tuples(st.integers(-(10**13), 10**14), st.integers(0, 2**40))] * 2)
def test_stamps_sort_as_their_times_and_offsets_do(first, second):
    assert (clock.stamp(*first) < clock.stamp(*second)) == (first < second)
    assert clock.stamp_ms(clock.item_stamp(clock.stamp(*first), 999)) == first[0]


def test_a_key_is_split_at_its_first_slash():
    assert ProfileRef.parse("team") == ProfileRef("default", "team")
    assert ProfileRef.parse("acme/a/b") == ProfileRef("acme", "a/b")
    with pytest.raises(InvalidInput, match="namespace"):
        ProfileRef.parse("not a namespace/team")


def test_an_operation_is_named_in_either_case():
    assert (
        requests.operation("delete_session") is requests.operation("deleteSession") is requests.DeleteSession
    )
    with pytest.raises(InvalidInput, match="not an operation"):
        requests.operation("explode")


def test_building_a_bad_message_raises_our_own_error():
    with pytest.raises(InvalidInput, match="not a date"):
        Message(content="x", timestamp="soon")


def test_an_assistants_empty_turn_is_blank_and_no_error():
    assert Message.parse({"role": "assistant", "content": None}).is_blank
