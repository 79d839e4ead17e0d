"""One trial from start to finish."""

import asyncio
import itertools
import logging
import random
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass

import httpx

import backscroll
from backscroll.client.kafka import KafkaTransport
from backscroll.settings import Settings
from benchmarks.faults.audit import Findings, Shown, audit, audit_topics
from benchmarks.faults.mischief import Mischief, Servers
from benchmarks.faults.script import WORD, Script
from benchmarks.faults.stream import Stream
from infra.harness.model_server import ModelServer
from infra.harness.proxy import Proxy
from infra.harness.wire import Wire
from infra.harness.worker import BACKSCROLL, Worker

UNSAFE_WORKER = (sys.executable, "-m", "benchmarks.faults.unsafe_worker")
WORKER_SETTINGS = {"BACKSCROLL_KAFKA_PARTITIONS": "6", "BACKSCROLL_WINDOW_IDLE_SECONDS": "1"}
STOP_SECONDS = 10
# Longer than the longest back-off and the search for left-over work together.
STUCK_SECONDS = 90
POLL_SECONDS = 1
FAULTS_PER_REPORT = 10
POLLS_PER_REPORT = 10
SCROLL_DOCUMENTS = 5000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    messages: int
    """The stream and the faults both go on until there have been this many messages and every fault."""
    rate: float
    profiles: int
    faults: Mapping[str, int]


FULL = Plan(
    messages=5000,
    rate=8,
    profiles=40,
    faults={
        "kill_worker": 16,
        "kill_waiting_worker": 10,
        "stop_worker": 10,
        "pause_worker": 8,
        "kill_broker": 8,
        "restart_kafka": 2,
        "restart_store": 3,
        "recreate_topic": 8,
        "add_partitions": 6,
        "block_index": 24,
        "resend_across_partitions": 24,
        "refuse_store": 24,
        "lose_store_replies": 29,
        "remove_model": 28,
    },
)
SHORT = Plan(
    messages=750,
    rate=15,
    profiles=12,
    faults=dict.fromkeys(
        (
            *("kill_waiting_worker", "pause_worker", "stop_worker", "recreate_topic", "add_partitions"),
            *("block_index", "resend_across_partitions", "lose_store_replies", "remove_model"),
        ),
        1,
    ),
)


@dataclass(frozen=True)
class Report:
    sent: Counter[str]
    faults: Counter[str]
    messages: int
    memories: Counter[str]
    stream_seconds: float
    settle_seconds: float
    slowest_stop_seconds: float
    findings: Findings


async def run_trial(
    plan: Plan,
    servers: Servers,
    prefix: str,
    *,
    seed: int,
    safe_commit: bool = True,
    note: Callable[[str], None] = lambda _: None,
) -> Report:
    """`note` gets what a diagnosis needs: each record sent, and the workers' logs."""
    kafka_url, opensearch_url = servers.kafka_url, servers.opensearch_url
    async with AsyncExitStack() as opened:
        model = opened.enter_context(ModelServer())
        proxy = await opened.enter_async_context(Proxy(opensearch_url))
        store = await opened.enter_async_context(
            httpx.AsyncClient(base_url=opensearch_url, timeout=STUCK_SECONDS, trust_env=False)
        )

        def new_worker() -> Worker:
            env, command = model.environment | WORKER_SETTINGS, BACKSCROLL if safe_commit else UNSAFE_WORKER
            return Worker(kafka_url, proxy.url, prefix, env=env, command=command)

        wire = Wire(kafka_url, prefix)
        mischief = Mischief(seed, new_worker, proxy, model, servers, wire, note)
        opened.callback(mischief.end)
        await mischief.add_worker()
        script = Script(seed, plan.profiles)
        stream = mischief.stream = await asyncio.to_thread(Stream, wire, script, plan.rate, note)
        opened.callback(stream.close)

        started = time.monotonic()
        faults = await _disturb(plan, seed, stream, mischief)
        ended = time.monotonic()
        await _settle(stream, store, prefix)
        await asyncio.to_thread(stream.finish)
        await _settle(stream, store, prefix)
        await _wait_for_retention(stream.ledger.expired_words(), store, prefix)
        await _settle(stream, store, prefix)
        settled = time.monotonic()
        log.info("Auditing")

        async with backscroll.Client(KafkaTransport(Settings(url=kafka_url, prefix=prefix))) as client:
            shown = await Shown.by(client, script.profiles)
        findings = audit(stream.ledger, shown, await _stored_words(store, prefix))
        findings |= audit_topics(shown, stream.feed(), stream.poison, stream.dead_letters())
    findings[f"SIGTERMs not answered by a clean exit in {STOP_SECONDS} s"] = [
        (code, seconds) for code, seconds in mischief.stops if code or seconds > STOP_SECONDS
    ]
    findings["workers that died, stayed unready or were wrongly ready"] = mischief.misbehaved
    return Report(
        sent=stream.ledger.counts,
        faults=faults,
        messages=shown.messages.total(),
        memories=Counter(memory.status for _, memory in shown.memories),
        stream_seconds=ended - started,
        settle_seconds=settled - ended,
        slowest_stop_seconds=max((seconds for _, seconds in mischief.stops), default=0),
        findings=findings,
    )


async def _disturb(plan: Plan, seed: int, stream: Stream, mischief: Mischief) -> Counter[str]:
    caused: Counter[str] = Counter()
    streaming = asyncio.create_task(asyncio.to_thread(stream.run))
    try:
        for planned in _schedule(plan, seed):
            enough = caused >= Counter(plan.faults) and stream.ledger.counts["messages"] >= plan.messages
            if enough or streaming.done():
                break
            for fault in (*mischief.preparation(planned), planned):
                caused[fault] += 1
                messages = stream.ledger.counts["messages"]
                log.info("Fault %d, at %d messages: %s", caused.total(), messages, fault)
                await mischief.cause(fault)
                if caused.total() % FAULTS_PER_REPORT == 0:
                    to_come = (Counter(plan.faults) - caused).total()
                    backlog = await asyncio.to_thread(stream.backlog)
                    log.info("%d faults to come; the workers are %d records behind", to_come, backlog)
    finally:
        stream.ending.set()
        await streaming
    return caused


def _schedule(plan: Plan, seed: int) -> Iterator[str]:
    faults = list(Counter(plan.faults).elements())
    random.Random(seed).shuffle(faults)
    return itertools.cycle(faults)


async def _settle(stream: Stream, store: httpx.AsyncClient, prefix: str) -> None:
    """Waits for the workers to finish by themselves: a flush would hide work that nobody looks for."""
    seen, deadline = set(), time.monotonic() + STUCK_SECONDS
    while time.monotonic() < deadline:
        backlog = await asyncio.to_thread(stream.backlog)
        await store.post(f"/{prefix}-store/_refresh")
        due = await store.post(f"/{prefix}-store/_count", json={"query": {"prefix": {"tags": "due:"}}})
        left = backlog, due.raise_for_status().json()["count"]
        if left == (0, 0):
            return
        if left not in seen:
            if len(seen) % POLLS_PER_REPORT == 0:
                log.info("Settling: %d records to read, and %d documents with work due", *left)
            seen.add(left)
            deadline = time.monotonic() + STUCK_SECONDS
        await asyncio.sleep(POLL_SECONDS)


async def _wait_for_retention(expired: set[str], store: httpx.AsyncClient, prefix: str) -> None:
    """Reads hide an expired message at once, but it is erased on a timer."""
    deadline = time.monotonic() + STUCK_SECONDS
    while expired & await _stored_words(store, prefix) and time.monotonic() < deadline:
        await asyncio.sleep(POLL_SECONDS)


async def _stored_words(store: httpx.AsyncClient, prefix: str) -> set[str]:
    """From every document of the index, whether the API would show it or not."""
    words: set[str] = set()
    query = {"size": SCROLL_DOCUMENTS, "sort": "_doc", "_source": ["body", "*_terms"]}
    reply = await store.post(f"/{prefix}-store/_search?scroll=1m", json=query)
    while (page := reply.raise_for_status().json())["hits"]["hits"]:
        words.update(WORD.findall(str(page["hits"])))
        reply = await store.post("/_search/scroll", json={"scroll": "1m", "scroll_id": page["_scroll_id"]})
    await store.delete(f"/_search/scroll/{page['_scroll_id']}")
    return words
