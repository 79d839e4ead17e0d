import json
from contextlib import suppress

import pytest
from aiokafka.structs import ConsumerRecord
from hypothesis import given
from hypothesis import strategies as st

from backscroll.kafka.records import STAMP_HEADER, decode, stamp_of
from backscroll.kafka.replies import ReplyAddress, decode_reply, encode_reply
from backscroll.kafka.topics import Topics
from backscroll.model import clock
from backscroll.model.errors import InvalidInput, NotFound
from backscroll.model.ids import ProfileRef
from backscroll.model.limits import RECORD_BYTES
from backscroll.model.requests import OPERATIONS, Ingest, Recall
from backscroll.model.results import Summary

TOPICS = Topics("p")
FIELDS = st.sampled_from(["content", "messages", "query", "id", "role", "timestamp", "limit", "sessionId"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(FIELDS, inner, max_size=3),
    max_leaves=6,
)


def record(value=b"{}", key=b"team", topic=TOPICS.messages, **headers):
    return ConsumerRecord(topic, 0, 7, 5000, 1, key, value, None, 0, 0, tuple(headers.items()))


def test_a_bare_message_joins_the_default_session():
    ref, request = decode(record(b'\xef\xbb\xbf{"content": "Hi"}\r', key="acme/équipe/a".encode()), TOPICS)
    assert ref == ProfileRef("acme", "équipe/a")
    assert request == Ingest(messages=[{"content": "Hi"}], session_id="default")


def test_the_nulls_of_a_java_object_stand_for_absent_fields():
    value = b'{"op": null, "query": "Who?", "limit": null}'
    assert decode(record(value, topic=TOPICS.recall), TOPICS)[1] == Recall(query="Who?")


@pytest.mark.parametrize("op", OPERATIONS)
def test_an_operation_on_the_wrong_topic_is_told_the_right_one(op):
    right, wrong = TOPICS.inputs if OPERATIONS[op].writes else reversed(TOPICS.inputs)
    with pytest.raises(InvalidInput, match=f"belongs on the topic {right}"):
        decode(record(json.dumps({"op": op}).encode(), topic=wrong), TOPICS)


@given(
    st.sampled_from(TOPICS.inputs),
    st.sampled_from([None, *OPERATIONS]) | JSON,
    st.dictionaries(FIELDS, JSON),
    st.none() | st.binary(),
)
def test_decoding_fails_only_as_invalid_input(topic, op, fields, noise):
    for key, value in (
        (b"team", json.dumps({**fields, "op": op}).encode()),
        (noise, b"{}"),
        (b"team", noise),
    ):
        with suppress(InvalidInput):
            assert TOPICS.carrying(type(decode(record(value, key, topic), TOPICS)[1])) == topic


def test_a_header_can_only_make_the_stamp_earlier():
    own, earlier, later = (clock.stamp(ms, 7) for ms in (5000, 4000, 6000))
    assert stamp_of(record(**{STAMP_HEADER: earlier.encode()})) == earlier
    for value in (later.encode(), b"0", None):
        assert stamp_of(record(**{STAMP_HEADER: value})) == own


@given(st.integers(0, 100_000))
def test_the_reply_partition_is_read_in_both_conventions(partition):
    for value in (partition.to_bytes(4, "big"), str(partition).encode()):
        assert (
            ReplyAddress.of(record(kafka_replyTopic=b"t", kafka_replyPartition=value)).partition == partition
        )


def test_a_correlation_id_with_an_empty_reply_topic_asks_for_no_reply():
    assert ReplyAddress.of(record(reply_to=b"", correlation_id=b"1", kafka_replyTopic=None)) is None


def test_an_error_keeps_its_kind_through_a_reply():
    with pytest.raises(NotFound, match="no such"):
        decode_reply(encode_reply(NotFound("no such")))


def test_a_result_too_large_for_a_record_becomes_an_error():
    with pytest.raises(InvalidInput, match="too large"):
        decode_reply(encode_reply(Summary(summary="x" * RECORD_BYTES)))
