"""Worker processes and a client, on topics and an index of their own."""

import asyncio
import re
import signal
import sys
import uuid
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import orjson
from aiokafka import AIOKafkaProducer

from backscroll import Client
from backscroll.client.kafka import KafkaTransport
from backscroll.kafka.topics import Topics
from backscroll.model.limits import RECORD_BYTES
from backscroll.settings import Settings
from benchmarks.retrieval.exams import Message
from benchmarks.speed import stand_in
from benchmarks.speed.bench import PATIENCE_SECONDS, Bench, embedded
from infra.harness.cleanup import remove_indices, remove_topics
from infra.harness.worker import BACKSCROLL, Worker

Keyed = tuple[str, bytes]
"""A record's key and value."""

_STAND_IN_WORKER = (sys.executable, "-m", stand_in.__name__, "worker")
_ENVIRONMENT = {
    "BACKSCROLL_KAFKA_PARTITIONS": str(Settings.model_fields["kafka_partitions"].default),
    # A worker is held still while a backlog is put in front of it, and must keep its partitions.
    "BACKSCROLL_KAFKA_SESSION_TIMEOUT": "45",
    "BACKSCROLL_LLM_MODEL": "",
}


@dataclass(frozen=True)
class Deployment:
    settings: Settings
    workers: Sequence[Worker]
    client: Client

    async def produce(self, records: Sequence[Keyed], topic: str | None = None) -> None:
        topic = topic or Topics(self.settings.prefix).messages
        async with AIOKafkaProducer(
            bootstrap_servers=self.servers, max_batch_size=2**18, max_request_size=RECORD_BYTES
        ) as producer:
            await asyncio.gather(*[await producer.send(topic, value, key.encode()) for key, value in records])

    @property
    def servers(self) -> str:
        return str(self.settings.url).removeprefix("kafka://")

    @contextmanager
    def held(self) -> Iterator[None]:
        for worker in self.workers:
            worker.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            for worker in self.workers:
                worker.process.send_signal(signal.SIGCONT)

    async def taken_in(self, *profiles: str) -> None:
        """Returns once their records are stored and refreshed: a write is answered after those before it."""
        await asyncio.gather(*(self.client.profile(name).retry() for name in profiles))

    async def index_bytes(self) -> int:
        async with httpx.AsyncClient(base_url=self.settings.opensearch_url, trust_env=False) as http:
            reply = await http.get(f"/{self.settings.prefix}-store/_stats/store")
        return int(reply.raise_for_status().json()["_all"]["primaries"]["store"]["size_in_bytes"])

    def peak_megabytes(self) -> float:
        """The most resident memory that any worker has had. Linux only."""
        states = [Path(f"/proc/{worker.process.pid}/status").read_text() for worker in self.workers]
        return max(int(kib) for state in states for kib in re.findall(r"VmHWM:\s*(\d+)", state)) * 1024 / 1e6


def one_a_record(profile: str, messages: Sequence[Message]) -> list[Keyed]:
    return [(f"default/{profile}", orjson.dumps(message)) for message in messages]


@asynccontextmanager
async def deployed(
    bench: Bench,
    roles: Sequence[str | None] = (None,),
    environment: Mapping[str, str] | None = None,
    *,
    cheap: bool = False,
) -> AsyncIterator[Deployment]:
    """A worker for each of `roles`; None is one with both. `cheap` gives them the stand-in embedder."""
    prefix = f"speed{uuid.uuid4().hex[:10]}"
    settings = Settings.load(
        url=bench.kafka_url,
        opensearch_url=bench.opensearch_url,
        prefix=prefix,
        kafka_reply_timeout=PATIENCE_SECONDS,
    ).model_copy(update={"llm_model": None})
    options = {"env": _ENVIRONMENT | dict(environment or {})}
    options["command"] = _STAND_IN_WORKER if cheap else BACKSCROLL
    workers = [Worker(bench.kafka_url, bench.opensearch_url, prefix, role=role, **options) for role in roles]
    async with AsyncExitStack() as stack:
        stack.callback(remove_indices, bench.opensearch_url, prefix)
        stack.callback(remove_topics, bench.kafka_url, prefix)
        for worker in workers:
            stack.callback(worker.start(wait=False).stop)
        for worker in workers:
            await asyncio.to_thread(worker.wait_until_ready)
        yield Deployment(settings, workers, await stack.enter_async_context(Client(KafkaTransport(settings))))


@asynccontextmanager
async def connected(bench: Bench, mode: str, *, cheap: bool = False) -> AsyncIterator[Client]:
    """A client of an empty store: embedded, or behind Kafka and one worker."""
    if mode == "kafka":
        async with deployed(bench, cheap=cheap) as deployment:
            yield deployment.client
        return
    with ExitStack() as stack:
        if cheap:
            stack.enter_context(stand_in.in_place())
        async with embedded() as client:
            yield client
