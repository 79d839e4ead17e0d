"""The faults. Each returns when what it broke has been put back."""

import asyncio
import logging
import random
import time
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass, field

import httpx
from aiohttp import web

from benchmarks.faults.stream import Stream
from infra.harness.model_server import ANY, Fault, ModelServer
from infra.harness.proxy import Exchange, Proxy, refusal
from infra.harness.waiting import eventually
from infra.harness.wire import Wire
from infra.harness.worker import QUICK, Worker
from infra.stack import Kafka, OpenSearch
from infra.stack.server import Server

MODEL_SECONDS = (0.1, 0.6)
CALM_SECONDS = (0.5, 1.5)
OUTAGE_SECONDS = (1, 3)
# Long enough for another worker to take over and get ahead.
PAUSE_SECONDS = float(QUICK["BACKSCROLL_KAFKA_SESSION_TIMEOUT"]) + 2
# A worker keeps a new topic's stamps a second clear of the old one's, and the ledger goes by the clock.
BETWEEN_TOPICS_SECONDS = 1.1
PATIENCE_SECONDS = 300
LOST_REPLY_SHARE = 0.5
# These leave the work to another worker, so that there have to be two.
HANDING_OVER = ("stop_worker", "pause_worker")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Servers:
    kafka_url: str
    opensearch_url: str
    brokers: list[Kafka] = field(default_factory=list)
    opensearch: OpenSearch | None = None
    """The processes, if they are the trial's own. No others are ever restarted."""


class Mischief:
    stream: Stream

    def __init__(
        self,
        seed: int,
        new_worker: Callable[[], Worker],
        store: Proxy,
        model: ModelServer,
        servers: Servers,
        wire: Wire,
        note: Callable[[str], None],
    ) -> None:
        """`note` gets the log of each worker as it ends."""
        self.workers: list[Worker] = []
        self.stops: list[tuple[int, float]] = []
        """The exit code and seconds of each SIGTERM."""
        self.misbehaved: list[str] = []
        self._random = random.Random(seed)
        # Apart, since how often this one is drawn from depends on timing.
        self._noise = random.Random(seed)
        self._new_worker, self._store, self._model = new_worker, store, model
        self._servers, self._wire, self._note = servers, wire, note
        self._slow_model()

    def preparation(self, fault: str) -> list[str]:
        """The faults that have to come before this one."""
        return ["add_worker"] if fault in HANDING_OVER and len(self.workers) < 2 else []

    async def cause(self, fault: str) -> None:
        """`fault` is the name of one of the methods below."""
        await asyncio.sleep(self._random.uniform(*CALM_SECONDS))
        await getattr(self, fault)()
        await self._recovered()
        if not self.workers:
            await self.add_worker()

    async def _recovered(self) -> None:
        """Waits until every worker is ready. One that dies by itself, or never is, becomes a finding."""
        for worker in list(self.workers):
            try:
                await asyncio.to_thread(worker.wait_until_ready)
            except (AssertionError, httpx.TransportError):
                self._kill(worker)
                self._found(f"a worker died or stayed unready; its log ends: {worker.log[-1500:]}")

    def _found(self, finding: str) -> None:
        log.error("FINDING: %s", finding)
        self.misbehaved.append(finding)

    def end(self) -> None:
        for worker in list(self.workers):
            self._kill(worker)

    async def add_worker(self) -> None:
        self.workers.append(self._new_worker().start(wait=False))
        await self._recovered()
        if not self.workers:
            raise RuntimeError(f"The trial cannot go on: {self.misbehaved[-1]}")

    async def stop_worker(self) -> None:
        worker, started = self._random.choice(self.workers), time.monotonic()
        code = await asyncio.to_thread(worker.stop)
        self.stops.append((code, time.monotonic() - started))
        self._kill(worker)

    async def kill_worker(self) -> None:
        self._kill(self._random.choice(self.workers))

    async def kill_waiting_worker(self) -> None:
        """A worker that waits for the store is sure to hold records that it has not stored."""
        self._store.status = 429
        await self._a_while()
        self._kill(self._random.choice(self.workers))
        self._store.status = None

    async def pause_worker(self) -> None:
        with self._random.choice(self.workers).paused():
            await asyncio.sleep(PAUSE_SECONDS)

    async def kill_broker(self) -> None:
        """The workers have to become ready without it."""
        broker = self._random.choice(self._servers.brokers)
        await asyncio.to_thread(broker.kill)
        await self._until(lambda: self._fewest_in_sync() < len(self._servers.brokers))
        await self._recovered()
        await self._a_while()
        await self._start([broker])

    async def restart_kafka(self) -> None:
        """Every broker at once."""
        for broker in self._servers.brokers:
            await asyncio.to_thread(broker.kill)
        await self._start(self._servers.brokers)

    async def restart_store(self) -> None:
        server = self._servers.opensearch
        await asyncio.to_thread(self._random.choice([server.kill, server.stop]))
        await asyncio.to_thread(server.start)

    async def recreate_topic(self) -> None:
        """The workers sleep until the new topic has records on both sides of their old offsets."""
        with ExitStack() as asleep:
            async with self._stream_held():
                # What is unread goes with the old topic, and no worker could store it.
                await self._until(lambda: not self.stream.backlog())
                ends = [end for _, end in await asyncio.to_thread(self.stream.offsets)]
                for worker in self.workers if self._random.random() < 0.75 else ():
                    asleep.enter_context(worker.paused())
                await asyncio.to_thread(self._wire.recreate, "messages", len(self._servers.brokers) or 1)
                await asyncio.sleep(BETWEEN_TOPICS_SECONDS)
                await asyncio.to_thread(self.stream.reconnect)
            sent = self.stream.ledger.counts["messages"]
            await self._until(lambda: self.stream.ledger.counts["messages"] > sent)
            async with self._stream_held():
                for partition, (_, end) in enumerate(await asyncio.to_thread(self.stream.offsets)):
                    if end:
                        await asyncio.to_thread(self.stream.pad, partition, ends[partition] + 1 - end)

    async def add_partitions(self) -> None:
        """One more for each topic that is keyed by profile."""
        for name in ("messages", "chunks", "memories"):
            await asyncio.to_thread(lambda n=name: self._wire.grow(n, len(self._wire.partitions(n)) + 1))
        async with self._stream_held():
            await asyncio.to_thread(self.stream.reconnect)

    async def block_index(self) -> None:
        """As an operator, or a full disk, makes it read-only."""
        setting = self._random.choice(["index.blocks.write", "index.blocks.read_only_allow_delete"])
        url = f"{self._servers.opensearch_url}/{self._wire.prefix}-store/_settings"
        async with httpx.AsyncClient(timeout=PATIENCE_SECONDS, trust_env=False) as http:
            (await http.put(url, json={setting: True})).raise_for_status()
            try:
                await self._a_while()
                for worker in self.workers:
                    if (await http.get(f"{worker.url}/readyz")).is_success:
                        self._found(f"a worker was ready with {setting}")
            finally:
                (await http.put(url, json={setting: None})).raise_for_status()

    async def resend_across_partitions(self) -> None:
        """The store is away until a deletion and a later copy are both on Kafka, so that either may win."""
        counts = self.stream.ledger.counts
        sent = counts["overtaking records"]
        self._store.status = 429
        self.stream.script.wanted.append("overtaking")
        await self._until(lambda: counts["overtaking records"] > sent)
        self._store.status = None

    async def refuse_store(self) -> None:
        self._store.status = 429
        await self._a_while()
        self._store.status = None

    async def lose_store_replies(self) -> None:
        """The request applies, and its sender is told that it failed."""

        async def cut(exchange: Exchange) -> web.Response:
            reply = await self._store.forward(exchange)
            return refusal(502) if self._noise.random() < LOST_REPLY_SHARE else reply

        self._store.intercept = cut
        await self._a_while()
        self._store.intercept = None

    async def remove_model(self) -> None:
        self._model.always(ANY, Fault(self._random.choice([None, 503])))
        await self._a_while()
        self._slow_model()

    def _kill(self, worker: Worker) -> None:
        worker.kill()
        self.workers.remove(worker)
        self._note(worker.log)

    async def _start(self, brokers: list[Server]) -> None:
        """Waits until they have caught up, since one more failure before that would stop all writes."""
        await asyncio.gather(*(asyncio.to_thread(broker.start) for broker in brokers))
        await self._until(lambda: self._fewest_in_sync() == len(self._servers.brokers))

    def _fewest_in_sync(self) -> int:
        topics = self._wire.admin.list_topics(timeout=PATIENCE_SECONDS).topics.values()
        return min(len(partition.isrs) for topic in topics for partition in topic.partitions.values())

    @asynccontextmanager
    async def _stream_held(self) -> AsyncIterator[None]:
        await asyncio.to_thread(self.stream.sending.acquire)
        try:
            await asyncio.to_thread(self.stream.flush)
            yield
        finally:
            self.stream.sending.release()

    async def _until(self, check: Callable[[], bool]) -> None:
        await eventually(lambda: asyncio.to_thread(check), PATIENCE_SECONDS)

    async def _a_while(self) -> None:
        await asyncio.sleep(self._random.uniform(*OUTAGE_SECONDS))

    def _slow_model(self) -> None:
        self._model.always(ANY, lambda _: time.sleep(self._noise.uniform(*MODEL_SECONDS)))
