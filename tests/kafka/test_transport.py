import asyncio
from contextlib import asynccontextmanager

import pytest

from backscroll.client.kafka import KafkaTransport
from backscroll.kafka.connection import Cluster
from backscroll.kafka.topics import check_topics, create_topics
from backscroll.model import requests
from backscroll.model.errors import InvalidInput, NotFound, Unavailable
from backscroll.model.ids import ProfileRef
from backscroll.model.limits import CONTENT_BYTES
from backscroll.settings import Settings
from infra.harness.wire import Wire
from infra.stack.server import free_port

ANYONE = ProfileRef.parse("anyone")


@asynccontextmanager
async def opened(settings):
    transport = KafkaTransport(settings)
    await transport.open()
    try:
        yield transport
    finally:
        await transport.close()


async def test_concurrent_calls_of_several_clients_each_get_their_own_reply(served, profile):
    async def client(name):
        async with opened(served) as transport:
            sessions = [f"{name}{n}" for n in range(40)]
            calls = [requests.Ingest(messages=[{"content": "ok"}], session_id=each) for each in sessions]
            receipts = await asyncio.gather(*[transport.call(ProfileRef.parse(profile), c) for c in calls])
        assert [receipt.session_id for receipt in receipts] == sessions

    await asyncio.gather(*map(client, "abcd"))


async def test_a_message_of_the_largest_size_goes_through_with_every_character_escaped(served, profile):
    request = requests.Ingest(messages=[{"content": "\1" * CONTENT_BYTES}])
    async with opened(served) as transport:
        assert (await transport.call(ProfileRef.parse(profile), request)).accepted == 1


async def test_an_error_comes_back_as_its_own_kind(served):
    async with opened(served) as transport:
        with pytest.raises(NotFound):
            await transport.call(ANYONE, requests.Get(id="0" * 32))


async def test_an_unreachable_broker_is_named_in_one_line():
    address = f"127.0.0.1:{free_port()}"
    with pytest.raises(Unavailable, match=rf"^Kafka at {address}: cannot connect .*\?$"):
        await KafkaTransport(Settings.load(url=f"kafka://{address}")).open()


async def test_one_reachable_broker_is_enough(served):
    url = f"kafka://127.0.0.1:{free_port()},{served.url.removeprefix('kafka://')}"
    async with opened(served.model_copy(update={"url": url})) as transport:
        assert (await transport.call(ANYONE, requests.GetStatus())).messages == 0


@pytest.mark.parametrize(
    "url", ["http://127.0.0.1:1", "kafka://", "kafka://127.0.0.1:x", "kafka://a:hush@127.0.0.1"]
)
async def test_a_url_that_names_no_broker_is_refused_without_being_quoted(url):
    with pytest.raises(InvalidInput, match="BACKSCROLL_URL") as raised:
        await KafkaTransport(Settings.load(url=url)).open()
    assert "hush" not in str(raised.value)


async def test_missing_topics_ask_whether_a_worker_has_run(unserved):
    with pytest.raises(Unavailable, match=r"no topic .*\.messages.*backscroll worker"):
        await KafkaTransport(unserved).open()


async def test_with_no_worker_a_write_times_out_and_may_still_apply(unserved):
    await create_topics(await Cluster.reach(unserved), unserved)
    async with opened(unserved.model_copy(update={"kafka_reply_timeout": 0.1})) as transport:
        with pytest.raises(Unavailable, match=r"may still apply.*backscroll worker"):
            await transport.call(ANYONE, requests.Flush())


async def test_a_call_does_not_wait_out_its_timeout_for_a_role_that_no_worker_has(unserved, monkeypatch):
    monkeypatch.setattr("backscroll.kafka.worker_watch.ABSENT_SECONDS", 0.5)
    await create_topics(await Cluster.reach(unserved), unserved)
    async with opened(unserved.model_copy(update={"kafka_reply_timeout": 3600})) as transport:
        calls = [transport.call(ANYONE, request) for request in (requests.Flush(), requests.GetStatus())]
        write, read = await asyncio.gather(*calls, return_exceptions=True)
    assert "may still apply. No worker has the role ingest" in str(write)
    assert "No worker has the role recall" in str(read)


async def test_topics_are_created_as_set_even_by_two_at_once(unserved):
    settings = unserved.model_copy(update={"kafka_retention_hours": 2, "kafka_compaction_lag_hours": 0.5})
    cluster = await Cluster.reach(settings)
    with pytest.raises(Unavailable, match=r"lacks the topics .*\.chunks"):
        await check_topics(cluster, settings)
    await asyncio.gather(create_topics(cluster, settings), create_topics(cluster, settings))
    await check_topics(cluster, settings)

    wire = Wire(settings.url, settings.prefix)
    assert len(wire.partitions("chunks")) == 2
    assert wire.configuration("messages")["retention.ms"] == "7200000"
    assert wire.configuration("memories")["cleanup.policy"] == "compact"
    assert wire.configuration("memories")["max.compaction.lag.ms"] == "1800000"


async def test_a_messages_topic_without_the_brokers_time_is_refused(unserved):
    Wire(unserved.url, unserved.prefix).create("messages")
    with pytest.raises(Unavailable, match=r"must have message\.timestamp\.type=LogAppendTime"):
        await create_topics(await Cluster.reach(unserved), unserved)


async def test_more_replicas_than_brokers_are_refused_with_the_brokers_reason(unserved):
    with pytest.raises(Unavailable, match="replication factor"):
        await create_topics(
            await Cluster.reach(unserved), unserved.model_copy(update={"kafka_replication": 9})
        )
