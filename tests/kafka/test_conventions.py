"""Clients that share none of our code are understood, and answered as they expect."""

import json
import time
import uuid

import pytest

from infra.harness.waiting import eventually
from infra.harness.wire import headers_of

CONVERSATION = [
    {
        "sessionId": "garden",
        "author": author,
        "externalId": str(n),
        "content": text,
        "timestamp": 1770000000 + n,
    }
    for n, (author, text) in enumerate(
        [
            ("Ines", "The greenhouse key is in the blue tin."),
            ("Kofi", "My favourite tomato is Brandywine."),
            ("Ines", "We planted the garlic yesterday."),
            ("Kofi", "Always close the water valve before leaving."),
        ]
    )
]
QUESTION = {"query": "Where is the greenhouse key?"}


async def settled(wire, key):
    assert wire.ask("messages", key, {"op": "flush"})["ok"]
    return await eventually(lambda: (s := wire.status(key))["messages"] and not s["pending"] and s)


@pytest.fixture(scope="module")
def garden(wire):
    wire.send("messages", "garden", *CONVERSATION)
    return "garden"


@pytest.mark.parametrize(
    ("topic", "headers", "partition"),
    [
        pytest.param("replies", {"kafka_replyPartition": b"\0\0\0\2"}, 2, id="spring"),
        pytest.param("recall.reply", {"kafka_replyPartition": b"1"}, 1, id="nestjs"),
    ],
)
async def test_spring_and_nestjs_get_their_reply_on_their_partition(wire, garden, topic, headers, partition):
    await settled(wire, garden)
    correlation = b"\xff\0" + uuid.uuid4().bytes
    headers = {**headers, "kafka_replyTopic": wire.topic(topic), "kafka_correlationId": correlation}
    wire.send("recall", garden, QUESTION, headers=headers)

    reply = wire.reply(topic, "kafka_correlationId", correlation)
    assert reply.partition() == partition
    assert "kafka_nest-is-disposed" in headers_of(reply)
    assert "blue tin" in json.loads(reply.value())["result"]["answer"]


async def test_faststream_gets_its_reply_on_a_topic_made_after_the_worker_started(wire, garden):
    await settled(wire, garden)
    wire.create("replies.shop")
    await eventually(lambda: wire.partitions("replies.shop"))
    wire.send(
        "recall", garden, QUESTION, headers={"reply_to": wire.topic("replies.shop"), "correlation_id": "7"}
    )

    reply = wire.reply("replies.shop", "correlation_id", b"7")
    assert headers_of(reply) == {"correlation_id": b"7", "content-type": b"application/json"}
    assert "blue tin" in json.loads(reply.value())["result"]["answer"]


@pytest.mark.parametrize("compression", ["gzip", "snappy", "lz4", "zstd"])
def test_compressed_records_are_read(wire, profile, compression):
    producer = wire.producer(compression_type=compression)
    reply = wire.ask("messages", profile, {"content": "again and " * 200}, producer=producer)
    assert reply["result"]["accepted"] == 1


async def test_sending_again_on_every_partition_changes_nothing(wire, profile):
    wire.send("messages", profile, *CONVERSATION, producer=wire.producer(partitioner="consistent"))
    before = await settled(wire, profile)
    memories = wire.ask("recall", profile, {"op": "list"})["result"]["memories"]

    for partition in wire.partitions("messages"):
        wire.send("messages", f"default/{profile}", *CONVERSATION, partition=partition)
        assert wire.ask("messages", profile, {"op": "flush"}, partition=partition)["ok"]

    assert await settled(wire, profile) == before
    assert before["messages"] == len(CONVERSATION)
    assert memories
    assert wire.ask("recall", profile, {"op": "list"})["result"]["memories"] == memories


def test_the_change_feed_has_a_memory_and_then_its_tombstone(wire, profile):
    memory = wire.ask("messages", profile, {"op": "remember", "content": "The shed is green."})["result"]
    key = f"default/{profile}/{memory['id']}".encode()
    (first,) = wire.read("memories", lambda record: record.key() == key)
    assert json.loads(first.value())["content"] == "The shed is green."

    assert wire.ask("messages", profile, {"op": "delete", "id": memory["id"]})["ok"]
    (tombstone,) = wire.read("memories", lambda record: record.key() == key and record.value() is None)
    assert tombstone.partition() == first.partition()


def test_a_reply_that_cannot_be_sent_holds_up_nothing_and_its_write_applies(wire, profile):
    for topic in ("replies.missing", "replies/illegal", "memories"):
        headers = {"reply_to": wire.topic(topic), "correlation_id": profile}
        wire.send("messages", profile, {"content": topic}, headers=headers)
        wire.send("recall", profile, *[QUESTION] * 40, headers=headers)

    reply = wire.ask(
        "messages", profile, {"op": "ingest", "sessionId": "default", "messages": [{"content": "memories"}]}
    )
    assert reply["result"]["duplicates"] == 1
    assert wire.status(profile)["exists"]
    for partition in wire.partitions("memories"):
        wire.send("memories", "end", None, partition=partition, headers={"correlation_id": profile})
    marked = wire.read("memories", lambda r: headers_of(r).get("correlation_id") == profile.encode(), 3)
    assert {record.key() for record in marked} == {b"end"}


@pytest.mark.parametrize("partition", [b"99", b"\xff\xff\xff\xff", b"north", b"9" * 5000, None])
def test_a_reply_to_a_bad_partition_goes_to_a_good_one(wire, profile, partition):
    headers = {
        "kafka_replyTopic": wire.topic("messages.reply"),
        "kafka_replyPartition": partition,
        "kafka_correlationId": profile,
    }
    wire.send("messages", profile, {"op": "flush"}, headers=headers)
    assert json.loads(wire.reply("messages.reply", "kafka_correlationId", profile.encode()).value())["ok"]


async def test_a_reply_too_large_for_its_topic_becomes_an_error(wire, profile):
    wire.create("replies.small", **{"max.message.bytes": "2000"})
    await eventually(lambda: wire.partitions("replies.small"))
    headers = {"reply_to": wire.topic("replies.small"), "correlation_id": "1"}
    wire.send("messages", profile, {"op": "remember", "content": "A long note. " * 300}, headers=headers)
    reply = json.loads(wire.reply("replies.small", "correlation_id", b"1").value())
    assert "too large" in reply["error"]["message"]


def test_the_broker_stamps_writes_whatever_the_producer_claims(wire, profile):
    sent = wire.send("messages", profile, {"op": "flush"}, timestamp=1000)
    assert sent.timestamp()[1] > (time.time() - 3600) * 1000
