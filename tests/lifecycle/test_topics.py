"""Replay and the change feed, on a real broker with a real worker."""

import asyncio
import json
from contextlib import closing

import pytest
from confluent_kafka import Consumer, TopicPartition

from backscroll import Client
from backscroll.client.kafka import KafkaTransport
from backscroll.settings import Settings
from infra.harness.wire import WAIT_SECONDS, Wire
from infra.harness.worker import Worker
from tests.lifecycle.sample import DELETED, HELIX, VIM, exported, fill
from tests.support.conversation import all_memories


def feed(wire):
    """The change feed, as compaction will leave it."""
    with closing(Consumer({**wire.config, "group.id": "never-joined"})) as consumer:
        _, end = consumer.get_watermark_offsets(TopicPartition(wire.topic("memories"), 0), WAIT_SECONDS)
    records = wire.read("memories", lambda _: True, end)
    return {record.key().decode(): record.value() and json.loads(record.value()) for record in records}


def rewind(wire, group):
    with closing(Consumer({**wire.config, "group.id": wire.topic(group)})) as consumer:
        consumer.commit(offsets=[TopicPartition(wire.topic("messages"), 0, 0)], asynchronous=False)


@pytest.mark.servers
async def test_replaying_the_messages_topic_changes_neither_the_store_nor_the_feed(
    kafka_url, opensearch_url, prefix
):
    wire = Wire(kafka_url, prefix)
    worker = Worker(kafka_url, opensearch_url, prefix, env={"BACKSCROLL_KAFKA_PARTITIONS": "1"})
    client = Client(KafkaTransport(Settings.load(url=kafka_url, prefix=prefix)))

    async def state():
        profiles = [client.profile(name) for name in ("team", "copy", "gone")]
        assert [(await profile.flush()).pending for profile in profiles] == [0, 0, 0]
        return await client.list_profiles(), [await exported(profile) for profile in profiles], feed(wire)

    with worker:
        async with client:
            team, gone = client.profile("team"), client.profile("gone")
            await team.ingest([VIM, HELIX], "general")
            await team.delete_session("named")
            await client.delete_profile("team")
            await fill(team)
            await client.profile("copy").restore(team.export())
            await gone.ingest([DELETED], "s")
            (vespa,) = await all_memories(gone)
            await client.delete_profile("gone")

            before = names, _, published = await state()
            assert names == ["copy", "team"]
            assert published[f"default/gone/{vespa.id}"] is None
            assert {key: value for key, value in published.items() if value} == {
                f"default/{name}/{memory.id}": memory.to_json()
                for name in names
                for memory in await all_memories(client.profile(name))
            }

            await asyncio.to_thread(worker.stop)
            rewind(wire, "ingest")
            await asyncio.to_thread(worker.start)
            assert await state() == before
            assert worker.metric("backscroll_messages_total", outcome="duplicate") >= 14
            assert worker.metric("backscroll_messages_total", outcome="accepted") == 0
