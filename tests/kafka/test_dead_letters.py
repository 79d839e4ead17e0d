import json
import random

import pytest

from backscroll.kafka.dead_letters import Retried, list_dead_letters, retry_dead_letters
from backscroll.kafka.topics import BATCH_BYTES
from backscroll.model.limits import CONTENT_BYTES, RECORD_BYTES
from infra.harness.wire import headers_of

GOOD = b'{"content": "fine"}'


def noise(size):
    return random.Random(1).randbytes(size)


@pytest.fixture
def none_waiting(wire):
    """Other tests' dead letters count as retried."""
    wire.skip_to_end("dead-letters", "dead-letters")


async def listed(settings):
    return [letter async for letter in list_dead_letters(settings)]


@pytest.mark.parametrize(
    ("key", "value", "reason"),
    [
        (b"k", b"{nope", "not JSON"),
        (b"k", b"\xff\xfe", "not JSON"),
        (b"k", b"[" * 5000, "not JSON"),
        (b"k", b"[]", "JSON object"),
        (b"k", None, "tombstone"),
        (None, GOOD, "no key"),
        (b"", None, "no key"),
        (b"\xff", GOOD, "not UTF-8"),
        (b"k" * 257, GOOD, "256 characters"),
        (b"no spaces/k", GOOD, "namespace"),
        (b"k", b'{"op": "dance"}', "not an operation"),
        (b"k", b'{"op": "list"}', "belongs on"),
        (b"k", b'{"content": "x", "timestamp": "soon"}', "not a date"),
        (b"k", json.dumps({"content": "x" * (CONTENT_BYTES + 1)}).encode(), "512 KiB"),
        (b"k", b'{"op": "restore", "records": [{"bad": 1}]}', ""),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_a_bad_record_is_kept_with_its_reason_and_the_next_is_processed(wire, profile, key, value, reason):
    headers = {"reply_to": wire.topic("replies"), "correlation_id": profile, "trace": None}
    sent = wire.send("messages", key, value, partition=0, headers=headers)
    assert wire.ask("messages", profile, GOOD, partition=0)["result"]["accepted"] == 1

    letter = wire.dead_letter(sent)
    error = json.loads(wire.reply("replies", "correlation_id", profile.encode()).value())["error"]
    assert (letter.key(), letter.value()) == (key, value)
    assert headers_of(letter)["trace"] is None
    assert headers_of(letter)["backscroll_reason"].decode() == error["message"]
    assert error["code"] == "invalid_input"
    assert reason in error["message"]


def test_a_record_with_neither_key_nor_value_is_dead_lettered(wire):
    assert b"no key" in headers_of(wire.dead_letter(wire.send("messages", None, None)))["backscroll_reason"]


def test_a_read_that_cannot_be_answered_is_dead_lettered(wire):
    for headers in ({}, {"reply_to": "payments"}):
        letter = wire.dead_letter(wire.send("recall", "k", {"query": "Who?"}, headers=headers))
        assert b"kafka_replyTopic" in headers_of(letter)["backscroll_reason"]


def test_an_unknown_id_gets_an_error_reply_and_is_no_dead_letter(wire, worker, profile):
    before = worker.metric("backscroll_dead_letters_total")
    assert wire.ask("messages", profile, {"op": "forget", "id": "0" * 32})["error"]["code"] == "not_found"
    assert worker.metric("backscroll_dead_letters_total") == before


@pytest.mark.usefixtures("none_waiting")
async def test_a_retry_sends_each_back_once_with_its_first_stamp(wire, served, profile):
    assert await listed(served) == []
    first = wire.dead_letter(wire.send("messages", profile, "{nope", partition=1))
    (letter,) = await listed(served)
    assert (letter.key, letter.size, letter.code, letter.retryable) == (profile, 5, "invalid_input", True)
    assert letter.origin.startswith(f"{wire.topic('messages')}[1]@")

    assert await retry_dead_letters(served) == Retried(sent=1)

    _, second = wire.read("dead-letters", lambda record: record.key() == profile.encode(), 2)
    assert headers_of(second)["backscroll_stamp"] == headers_of(first)["backscroll_stamp"]
    assert len(second.headers()) == len(first.headers())
    (again,) = await listed(served)
    assert again.origin != letter.origin
    assert again.origin.startswith(f"{wire.topic('messages')}[1]@")


@pytest.mark.usefixtures("none_waiting")
async def test_a_reject_of_the_largest_size_is_kept_whole_and_a_larger_one_is_never_retried(wire, served):
    values = noise(RECORD_BYTES), noise(BATCH_BYTES - 200)
    for value in values:
        assert wire.dead_letter(wire.send("messages", "k", value)).value() == value

    assert [letter.retryable for letter in await listed(served)] == [True, False]
    assert await retry_dead_letters(served) == Retried(sent=1, skipped=1)
    assert wire.read("dead-letters", lambda record: record.value() == values[0], 2)


def test_a_reject_that_fits_only_in_its_own_compression_is_cut_and_marked(wire):
    producer = wire.producer(compression_type="zstd")
    letter = wire.dead_letter(wire.send("messages", "k", noise(100_000) * 100, producer=producer))
    assert len(letter.value()) == CONTENT_BYTES
    assert headers_of(letter)["backscroll_cut"] == b"true"
