"""The worker as a process: its faults, its end and its endpoints."""

import json
import logging
import socket
import sys
import time
from contextlib import suppress

import pytest

from backscroll.agents.runtime.logs import JsonLines, Quieter
from backscroll.agents.runtime.monitor import DEFAULT_PORT
from infra.harness.waiting import eventually
from infra.harness.wire import Wire, headers_of
from infra.harness.worker import Worker, shared_worker
from infra.stack.server import free_port

FAULTY = (sys.executable, "-m", "tests.kafka.faulty_worker")


@pytest.fixture(scope="module")
def faulty(kafka_url, opensearch_url):
    with shared_worker(kafka_url, opensearch_url, command=FAULTY) as worker:
        yield worker, Wire(kafka_url, worker.prefix)


async def test_a_record_that_sets_off_a_bug_is_dead_lettered_alone_and_its_text_is_not_logged(
    faulty, profile
):
    worker, wire = faulty
    texts = [*(f"before {n}" for n in range(5)), "poison", *(f"after {n}" for n in range(5))]
    wire.send("messages", profile, *[{"content": text} for text in texts])

    (letter,) = wire.read("dead-letters", lambda record: record.key() == profile.encode())
    assert json.loads(letter.value()) == {"content": "poison"}
    assert headers_of(letter)["backscroll_code"] == b"internal"
    await eventually(lambda: wire.status(profile)["messages"] == 10)
    assert wire.ask("recall", profile, {"query": "poison"})["error"]["code"] == "internal"
    assert any(line.get("error") == "ValueError" and line["stack"] for line in worker.log_lines)
    assert "poison" not in worker.log
    assert worker.metric("backscroll_dead_letters_total", code="internal") == 1


def test_a_write_waits_out_a_store_that_is_away(faulty):
    _, wire = faulty
    assert wire.ask("messages", "outage", {"content": "still here"})["result"]["accepted"] == 1


async def test_what_is_stuck_shows_as_lag_holds_up_nothing_else_and_survives_sigterm(faulty, profile):
    worker, wire = faulty
    stuck = wire.send("messages", "stuck", {"content": "never done"}, partition=0)
    wire.request("recall", "stuck", {"op": "status"}, partition=0)

    assert wire.ask("messages", profile, {"content": "beside"}, partition=1)["ok"]
    assert wire.ask("recall", profile, {"op": "status"}, partition=0)["ok"]
    await eventually(lambda: worker.metric("backscroll_lag_records", topic=wire.topic("messages")) == 1)
    done = wire.send("messages", profile, {"content": "last"}, partition=1)
    await eventually(lambda: wire.status(profile)["messages"] == 2)

    assert worker.stop() == 0
    assert wire.committed("ingest", "messages", 0) == stuck.offset()
    assert wire.committed("ingest", "messages", 1) == done.offset() + 1


def test_a_crashed_app_ends_the_process_with_a_failure(kafka_url, opensearch_url, prefix):
    with Worker(kafka_url, opensearch_url, prefix, command=FAULTY) as worker:
        Wire(kafka_url, prefix).send("chunks", "crash", "{}")
        assert worker.wait() == 1
    assert "The worker crashed" in worker.log
    assert "poison" not in worker.log


async def test_a_worker_killed_mid_stream_ends_as_an_undisturbed_one_does(
    kafka_url, opensearch_url, prefix, wire
):
    stream = [
        {
            "sessionId": f"s{n % 3}",
            "author": f"Person{n % 7}",
            "externalId": str(n),
            "content": f"My favourite number is {n}." if n % 10 == 0 else f"ok {n}",
            "timestamp": 1770000000 + n * 60,
        }
        for n in range(200)
    ]

    async def outcome(wire):
        assert wire.ask("messages", prefix, {"op": "flush"})["ok"]
        await eventually(
            lambda: (s := wire.status(prefix))["messages"] == len(stream) and not s["pending"], 90
        )
        page = wire.ask("recall", prefix, {"op": "list", "status": "all", "limit": 1000})["result"]
        return sorted((m["content"], m["status"], [s["id"] for s in m["sources"]]) for m in page["memories"])

    with Worker(kafka_url, opensearch_url, prefix) as worker:
        disturbed = Wire(kafka_url, prefix)
        disturbed.send("messages", prefix, *stream[:100])
        assert disturbed.ask("messages", prefix, {"op": "flush"})["ok"]
        disturbed.send("messages", prefix, *stream[100:])
        worker.kill()
        wire.send("messages", prefix, *stream)
        worker.start()
        assert await outcome(disturbed) == await outcome(wire) != []


def test_a_recall_worker_skips_stale_questions_and_finds_a_free_port(unserved, opensearch_url):
    wire = Wire(unserved.url, unserved.prefix)
    # A topic that keeps the producer's timestamps, where a worker's own would put the broker's.
    wire.create("recall", **{"message.timestamp.type": "CreateTime"})
    an_hour_ago = int((time.time() - 3600) * 1000)
    wire.request("recall", "team", {"query": "Anyone?"}, partition=0, timestamp=an_hour_ago)
    env = {"BACKSCROLL_METRICS_PORT": ""}

    with socket.socket() as taken:
        with suppress(OSError):
            taken.bind(("127.0.0.1", DEFAULT_PORT))
            taken.listen()
        with Worker(unserved.url, opensearch_url, unserved.prefix, env=env, role="recall") as worker:
            status = wire.ask("recall", "team", {"op": "status"}, partition=0)["result"]
            assert "No worker has the role ingest" in status["problem"]
            assert worker.metric("backscroll_stale_reads_total") == 1
            assert worker.get("/readyz").json() == {"ok": True, "recall": True, "kafka": True, "store": True}
            assert not worker.url.endswith(f":{DEFAULT_PORT}")


@pytest.mark.parametrize("server", ["Kafka", "OpenSearch"])
def test_an_unreachable_server_ends_the_worker_with_one_line(kafka_url, prefix, server):
    nowhere = f"127.0.0.1:{free_port()}"
    worker = Worker(f"kafka://{nowhere}" if server == "Kafka" else kafka_url, f"http://{nowhere}", prefix)
    assert worker.start(wait=False).wait() == 1
    (line,) = worker.log_lines
    assert server in line["message"]
    assert nowhere in line["message"]


def test_the_endpoints_are_on_loopback_and_report_the_work(worker):
    assert worker.url.startswith("http://127.0.0.1:")
    assert worker.get("/healthz").is_success
    assert worker.metric("backscroll_up") == 2
    text = worker.get("/metrics").text
    for name in ('pending{stage="extract"}', "failed_chunks ", "lag_records{"):
        assert f"\nbackscroll_{name}" in text


def logged(name, message, *args):
    return logging.LogRecord(name, logging.ERROR, "", 0, message, args, None)


@pytest.mark.parametrize(
    "record",
    [
        logged("openai", "Bad reply: %s", "secret"),
        logged("asyncio", "Task exception was never retrieved\nfuture: secret"),
        logged("backscroll.x", "Failed: %s", ValueError("secret")),
        logged("library", ValueError("secret")),
    ],
)
def test_neither_a_librarys_arguments_nor_an_exceptions_message_is_logged(record):
    assert "secret" not in json.loads(JsonLines().format(record))["message"]


def test_a_repeated_error_is_logged_once_in_a_while_with_a_count():
    quieter = Quieter()
    records = [logged("aiokafka", "Unable to connect to %s", n) for n in range(101)]
    records[-1].created += 3600
    assert [getattr(record, "repeats", None) for record in records if quieter.filter(record)] == [0, 99]
