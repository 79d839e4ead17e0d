"""What operators do to topics and the index, under one worker that is never restarted."""

import asyncio
import json
import uuid
from contextlib import contextmanager, nullcontext

import httpx
import pytest
from confluent_kafka import TopicPartition

from backscroll.cli.doctor import _examine
from backscroll.model.limits import MIB
from backscroll.settings import Settings
from infra.harness.memory_cap import memory_capped
from infra.harness.waiting import eventually
from infra.harness.wire import Wire, headers_of
from infra.harness.worker import shared_worker


@pytest.fixture(scope="module")
def worker(kafka_url, opensearch_url):
    with shared_worker(kafka_url, opensearch_url) as worker:
        yield worker


@pytest.fixture
def wire(kafka_url, worker):
    worker.wait_until_ready()
    return Wire(kafka_url, worker.prefix)


@pytest.fixture
def team():
    return uuid.uuid4().hex


@pytest.fixture
def index(opensearch_url, worker):
    with httpx.Client(
        base_url=f"{opensearch_url}/{worker.prefix}-store", timeout=60, trust_env=False
    ) as http:
        yield http


def chatter(count, word="ok"):
    return [{"content": f"{word} {number}"} for number in range(count)]


def problems(worker):
    reply = worker.get("/readyz")
    return "" if reply.is_success else " ".join(reply.json()["problems"].values())


async def doctor(worker):
    """What it says of each check that fails."""
    urls = {name: worker.env[f"BACKSCROLL_{name.upper()}"] for name in ("url", "opensearch_url")}
    findings = await _examine(Settings.load(prefix=worker.prefix, **urls))
    return {finding.check: finding.detail for finding in findings if not finding.ok}


@pytest.mark.parametrize("paused", [True, False])
async def test_a_recreated_topic_is_read_from_its_beginning(worker, wire, team, paused):
    last = wire.send("messages", team, *chatter(30, "old"), partition=0)
    await eventually(lambda: wire.committed("ingest", "messages", 0) == last.offset() + 1)

    with worker.paused() if paused else nullcontext():
        wire.recreate("messages")
        wire.send("messages", team, *chatter(last.offset() + 21, "new"), partition=0)

    await eventually(lambda: wire.status(team)["messages"] == 30 + last.offset() + 21)


async def test_added_partitions_are_read_and_a_tombstone_still_follows_its_text(wire):
    teams = [f"grown-{number}" for number in range(6)]
    note = {"op": "remember", "content": "The office is in Porto."}
    ids = {team: wire.ask("messages", team, note)["result"]["id"] for team in teams}

    for topic in ("messages", "chunks", "memories"):
        wire.grow(topic, 7)
    for team, id in ids.items():
        assert wire.ask("messages", team, {"op": "delete", "id": id}, partition=6)["ok"]

    def places(tombstones):
        """A memory may be published more than once."""
        found = {}

        def is_new(record):
            wanted = b"/grown-" in record.key() and (not record.value()) == tombstones
            return wanted and found.setdefault(record.key(), record) is record

        return {record.key(): record.partition() for record in wire.read("memories", is_new, len(teams))}

    assert places(tombstones=True) == places(tombstones=False)


async def test_records_that_expire_unread_are_counted_and_logged(worker, wire, index, team):
    with blocked(index, "index.blocks.write", True):
        wire.send("messages", team, {"content": "in hand"}, partition=1)
        await eventually(lambda: "intake stage is waiting" in problems(worker))
        # More than the worker fetches ahead.
        last = wire.send("messages", team, *chatter(12, "x" * 400_000), partition=1)
        end = TopicPartition(wire.topic("messages"), 1, last.offset() + 1)
        wire.admin.delete_records([end])[end].result()

    assert wire.ask("messages", team, {"content": "after"}, partition=1)["ok"]
    lost = 14 - wire.status(team)["messages"]
    assert worker.metric("backscroll_expired_records_total", topic=wire.topic("messages")) == lost > 0
    assert f"Kafka deleted {lost} records of {wire.topic('messages')}[1]" in worker.log
    assert wire.ask("messages", team, {"op": "deleteProfile"})["ok"]


@contextmanager
def blocked(index, setting, value):
    index.put("/_settings", json={setting: value}).raise_for_status()
    try:
        yield
    finally:
        index.put("/_settings", json={setting: None}).raise_for_status()


@pytest.mark.parametrize(
    ("setting", "value", "cause"),
    [
        ("index.blocks.read_only", True, "read-only"),
        ("index.blocks.read_only_allow_delete", True, "disk usage"),
        ("index.default_pipeline", "absent", "400 illegal_argument_exception"),
    ],
)
async def test_an_index_that_takes_no_writes_is_named_everywhere_and_costs_no_record(
    worker, wire, index, team, setting, value, cause
):
    with blocked(index, setting, value):
        assert cause in problems(worker)
        reply = wire.request("messages", team, {"content": "I can wait."})
        await eventually(lambda: cause in (wire.status(team)["problem"] or ""))
        await eventually(lambda: cause in worker.log)
        assert worker.metric("backscroll_stalled", check="store") == 1
        failed = await doctor(worker)
        assert cause in failed["index"]
        assert cause in failed["worker"]

    assert reply()["result"]["accepted"] == 1


async def test_a_record_with_its_producers_time_is_dead_lettered_and_the_topic_is_named(worker, wire, team):
    wire.alter("messages", "message.timestamp.type", "CreateTime")
    try:
        await eventually(lambda: "LogAppendTime" in problems(worker))
        sent = wire.send("messages", team, {"op": "deleteProfile"})
        assert b"LogAppendTime" in headers_of(wire.dead_letter(sent))["backscroll_reason"]
    finally:
        wire.alter("messages", "message.timestamp.type", "LogAppendTime")


async def test_a_missing_topic_is_named_until_it_is_back(worker, wire, team):
    wire.delete("dead-letters")
    reply = wire.request("messages", team, {"content": 7})
    await eventually(lambda: "dead-letter stage is waiting" in problems(worker))
    assert wire.topic("dead-letters") in (await doctor(worker))["topics"]

    wire.create("dead-letters")
    assert (await asyncio.to_thread(reply))["error"]["code"] == "invalid_input"


@pytest.mark.parametrize(
    "template",
    [
        '{"op": "ingest", "messages": [%s]}',
        '{"op": "restore", "records": [%s]}',
        '{"op": "remember", "content": "x", "where": {"sessions": [[], %s]}}',
        '{"content": [%s]}',
    ],
)
def test_a_record_full_of_bad_items_is_refused_within_a_cap_on_memory(worker, wire, team, template):
    with memory_capped(worker.process.pid, 200 * MIB):
        reply = wire.ask("messages", team, template % ",".join("0" * 2_000_000))
    assert reply["error"]["code"] == "invalid_input"


def test_a_message_in_another_schema_is_stored_with_a_warning(worker, wire, team):
    before = worker.metric("backscroll_near_misses_total")
    for fine in {"content": "Plain."}, {"author": "Bo", "sessionId": "ops", "lang": "en", "content": "Hi."}:
        assert "ignored" not in wire.ask("messages", team, fine)

    foreign = {"username": "Ana", "channel_id": "ops", "my secret words": 1, "content": "I use Vim."}
    reply = wire.ask("messages", team, json.dumps(foreign))

    assert (reply["result"]["accepted"], reply["ignored"][:2]) == (1, ["username", "channel_id"])
    assert worker.metric("backscroll_near_misses_total") == before + 1
    assert "ignored: username, channel_id" in worker.log
    assert "secret" not in worker.log
