"""Erasure deadlines, snapshot recovery and ACLs, on servers whose files and settings are the tests' own."""

import asyncio
import json
import time
import uuid
from contextlib import closing, suppress

import httpx
import pytest
from confluent_kafka import Consumer, TopicPartition
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)

from backscroll.kafka.connection import Cluster
from backscroll.kafka.topics import create_topics
from backscroll.model.errors import Unauthorized
from backscroll.settings import Settings
from infra.harness.waiting import eventually
from infra.harness.wire import Wire
from infra.harness.worker import Worker
from infra.stack import Stack
from infra.stack.server import temporary_folder
from tests.support.servers import end_servers, required

pytestmark = pytest.mark.servers

# A broker's own delays, from minutes down to a moment.
BROKER = {
    "log.cleaner.backoff.ms": "300",
    "log.retention.check.interval.ms": "500",
    "log.initial.task.delay.ms": "500",
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "allow.everyone.if.no.acl.found": "true",
}
DEADLINES = {
    f"BACKSCROLL_{name}_HOURS": str(10 / 3600)
    for name in ("KAFKA_RETENTION", "KAFKA_COMPACTION_LAG", "OPENSEARCH_EXPUNGE")
}


@pytest.fixture(scope="module")
def stack():
    stack = Stack.at(folder := temporary_folder())
    stack.kafka.properties = BROKER
    try:
        with required("A stack of the tests' own"):
            stack.start()
        yield stack
    finally:
        end_servers(folder)


@pytest.fixture
def http(stack):
    with httpx.Client(base_url=stack.opensearch.url, timeout=60, trust_env=False) as client:
        yield client


def files_holding(server, word):
    found = []
    for path in (server.folder / "data").rglob("*"):
        with suppress(FileNotFoundError, IsADirectoryError):
            found += [path] if word.encode() in path.read_bytes() else []
    return found


async def settled(wire, team):
    until = wire.ask("messages", team, {"op": "flush"})["result"]["until"]
    await eventually(
        lambda: not wire.ask("recall", team, {"op": "status", "until": until})["result"]["pending"]
    )


def memories(wire, team):
    page = wire.ask("recall", team, {"op": "list", "status": "all"})["result"]
    return {memory["content"]: memory["id"] for memory in page["memories"]}


async def test_erased_words_leave_the_files_of_quiet_servers(stack, http):
    # With no run of four letters in common with anything, so that compression leaves them as they are.
    erased, kept = "qzxjvwkqpf", "jxqwzkvbgy"
    with Worker(stack.kafka.url, stack.opensearch.url, "quiet", env=DEADLINES) as worker:
        wire = Wire(stack.kafka.url, worker.prefix)
        wire.send("messages", "stays", *[{"content": f"ok {number}"} for number in range(100)])
        for team, word in ("goes", erased), ("stays", kept):
            wire.send("messages", team, {"author": "Ana", "content": f"My favourite band is {word}."})
            await settled(wire, team)
        # One segment, of which far less than a tenth is about to be deleted.
        for step in ("_flush", "_forcemerge?max_num_segments=1", "_refresh"):
            http.post(f"/quiet-store/{step}").raise_for_status()
        assert all(files_holding(server, erased) for server in stack.servers)

        assert wire.ask("messages", "goes", {"op": "deleteProfile"})["ok"]

        # OpenSearch notes only every 30 s what its replicas no longer need.
        await eventually(lambda: not any(files_holding(server, erased) for server in stack.servers), 100)
        assert all(files_holding(server, kept) for server in stack.servers)
        (text,) = wire.read("memories", lambda record: record.value())
        assert kept in json.loads(text.value())["content"]


async def test_recovery_from_a_snapshot_loses_nothing_and_keeps_deletions_deleted(stack, http):
    def say(*bands, session="chat"):
        for band in bands:
            wire.send(
                "messages",
                "team",
                {"sessionId": session, "externalId": band, "author": band, "content": f"I like {band}."},
            )

    def delete_memory_of(band):
        (id,) = [id for content, id in memories(wire, "team").items() if band in content]
        assert wire.ask("messages", "team", {"op": "delete", "id": id})["ok"]

    def shown():
        records = wire.ask("recall", "team", {"op": "export"})["result"]["records"]
        return memories(wire, "team"), {each["content"] for each in records if each["kind"] == "message"}

    repository = {"type": "fs", "settings": {"location": "backups"}}
    http.put("/_snapshot/backups", json=repository).raise_for_status()
    with Worker(stack.kafka.url, stack.opensearch.url, "restored") as worker:
        wire = Wire(stack.kafka.url, worker.prefix)
        say("Abba", "Blur", "Cream")
        say("Doves", session="private")
        await settled(wire, "team")
        taken = int(time.time() * 1000)
        http.put(
            "/_snapshot/backups/one?wait_for_completion=true", json={"indices": "restored-store"}
        ).raise_for_status()

        say("Eels", "Foals")
        await settled(wire, "team")
        delete_memory_of("Abba")
        delete_memory_of("Eels")
        wire.send("messages", "team", {"op": "deleteMessage", "sessionId": "chat", "externalId": "Blur"})
        wire.send("messages", "team", {"op": "deleteSession", "sessionId": "private"})
        await settled(wire, "team")
        before = shown()
        assert before[1] == {"I like Cream.", "I like Foals."}

        assert worker.stop() == 0
        http.delete("/restored-store").raise_for_status()
        http.post("/_snapshot/backups/one/_restore?wait_for_completion=true").raise_for_status()
        # As `kafka-consumer-groups.sh --reset-offsets --to-datetime` does.
        with closing(Consumer({**wire.config, "group.id": "restored.ingest"})) as group:
            times = [TopicPartition(wire.topic("messages"), n, taken) for n in wire.partitions("messages")]
            group.commit(
                offsets=[at for at in group.offsets_for_times(times) if at.offset >= 0], asynchronous=False
            )
        worker.start()

        await settled(wire, "team")
        assert shown() == before


async def test_a_login_that_may_not_read_the_topics_configuration_is_refused(stack):
    settings = Settings.load(url=stack.kafka.url, prefix=f"t{uuid.uuid4().hex}", kafka_partitions=1)
    cluster, wire = await Cluster.reach(settings), Wire(settings.url, settings.prefix)
    await create_topics(cluster, settings)
    topic = ResourceType.TOPIC, wire.topic("messages"), ResourcePatternType.LITERAL
    only_reading = AclBinding(*topic, "User:ANONYMOUS", "*", AclOperation.READ, AclPermissionType.ALLOW)
    wire.admin.create_acls([only_reading])[only_reading].result()

    async def refusal():
        (outcome,) = await asyncio.gather(create_topics(cluster, settings), return_exceptions=True)
        return outcome

    assert isinstance(error := await eventually(refusal), Unauthorized)
    assert "DescribeConfigs" in str(error)
