"""The faults. Each returns when what it broke has been put back."""

import asyncio
import random
import signal
import time
from collections.abc import Callable

from aiohttp import web

from infra.harness.model_server import ANY, Fault, ModelServer
from infra.harness.proxy import Exchange, Proxy, refusal
from infra.harness.worker import QUICK, Worker
from infra.stack import Stack
from infra.stack.server import Server

MODEL_SECONDS = (0.1, 0.6)
CALM_SECONDS = (1.5, 5)
OUTAGE_SECONDS = (2, 5)
# Long enough for another worker to take over and get ahead.
PAUSE_SECONDS = float(QUICK["BACKSCROLL_KAFKA_SESSION_TIMEOUT"]) + 4
LOST_REPLY_SHARE = 0.5
# These leave the work to another worker, so that there have to be two.
HANDING_OVER = ("stop_worker", "pause_worker")


class Mischief:
    def __init__(
        self,
        seed: int,
        new_worker: Callable[[], Worker],
        store: Proxy,
        model: ModelServer,
        stack: Stack | None,
    ) -> None:
        self.workers: list[Worker] = []
        self.stops: list[tuple[int, float]] = []
        """The exit code and seconds of each SIGTERM."""
        self.logs: list[str] = []
        self._random = random.Random(seed)
        # Apart, since how often this one is drawn from depends on timing.
        self._noise = random.Random(seed)
        self._new_worker, self._store, self._model, self._stack = new_worker, store, model, stack
        self._slow_model()

    def preparation(self, fault: str) -> list[str]:
        """The faults that have to come before this one."""
        return ["add_worker"] if fault in HANDING_OVER and len(self.workers) < 2 else []

    async def cause(self, fault: str) -> None:
        """`fault` is the name of one of the methods below."""
        await asyncio.sleep(self._random.uniform(*CALM_SECONDS))
        await getattr(self, fault)()
        await (self._recovered() if self.workers else self.add_worker())

    async def _recovered(self) -> None:
        """Waits until every worker is in its groups. Raises, with its log, if one has died by itself."""
        for worker in self.workers:
            await asyncio.to_thread(worker.wait_until_ready)

    def end(self) -> None:
        for worker in list(self.workers):
            self._kill(worker)

    async def add_worker(self) -> None:
        self.workers.append(self._new_worker().start(wait=False))
        await self._recovered()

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
        process = self._random.choice(self.workers).process
        process.send_signal(signal.SIGSTOP)
        await asyncio.sleep(PAUSE_SECONDS)
        process.send_signal(signal.SIGCONT)

    async def restart_kafka(self) -> None:
        await self._restart(self._stack.kafka)

    async def restart_store(self) -> None:
        await self._restart(self._stack.opensearch)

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
        self.logs.append(worker.log)

    async def _restart(self, server: Server) -> None:
        await asyncio.to_thread(self._random.choice([server.kill, server.stop]))
        await asyncio.to_thread(server.start)

    async def _a_while(self) -> None:
        await asyncio.sleep(self._random.uniform(*OUTAGE_SECONDS))

    def _slow_model(self) -> None:
        self._model.always(ANY, lambda _: time.sleep(self._noise.uniform(*MODEL_SECONDS)))
