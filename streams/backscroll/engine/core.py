"""The engine that a worker and an embedded client both run."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any, Self

from backscroll import metrics
from backscroll.batching import batched
from backscroll.engine import handlers
from backscroll.engine.dispatch import HANDLERS, Call, Outcome
from backscroll.engine.services import Services
from backscroll.engine.stages import Stages
from backscroll.inference.endpoint import load_client
from backscroll.memories.outbox import Outbox
from backscroll.model.clock import Stamp, stamp_now
from backscroll.model.errors import InvalidInput, NotFound
from backscroll.model.ids import ProfileRef
from backscroll.model.limits import BATCH_MESSAGES
from backscroll.model.requests import Ingest, R, Recall, Request
from backscroll.pacing import urgently
from backscroll.settings import Settings
from backscroll.store.interface import Store

Write = tuple[Request[Any], Stamp]

# The store is idle as a run begins, and this process as it ends. Longer runs lose less so, and hold more.
RUN_MESSAGES = 3 * BATCH_MESSAGES


class Engine:
    def __init__(self, services: Services, outbox: Outbox | None) -> None:
        self.services = services
        self.work = Stages(services, outbox)

    @classmethod
    async def open(cls, settings: Settings, store: Store, outbox: Outbox | None = None) -> Self:
        """Opens the store. The caller runs the stages in `work`. With no outbox, there is no change feed."""
        services = Services.of(settings, store)
        try:
            await store.open()
            await services.embedder.check()
        except BaseException:
            await services.close()
            raise
        return cls(services, outbox)

    async def warm(self) -> None:
        await self.services.embedder.load()
        if self.services.chat:
            await load_client()

    async def close(self) -> None:
        await self.services.close()

    async def read(self, ref: ProfileRef, request: Request[R]) -> R:
        precedence = urgently() if isinstance(request, Recall) else nullcontext()
        with precedence, metrics.STAGE_SECONDS.labels(request.op).time():
            result: R = await self._handle(ref, request, stamp_now())
        return result

    async def write(self, ref: ProfileRef, writes: Sequence[Write]) -> list[Outcome]:
        """Applies one profile's writes in order. If it raises, it is safe to call again."""
        outcomes: list[Outcome] = []
        messages = sum(_messages_in(request) for request, _ in writes)
        with self.work.imports.writing(ref, messages), metrics.STAGE_SECONDS.labels("intake").time():
            for run in batched(writes, RUN_MESSAGES, _share_of_run):
                if len(run) > 1:
                    shared: list[Any] = run
                    outcomes += map(Outcome, await handlers.write_messages(self.work.profile(ref), shared))
                else:
                    outcomes.append(await self._write_one(ref, *run[0]))
        return outcomes

    async def _write_one(self, ref: ProfileRef, request: Request[Any], stamp: Stamp) -> Outcome:
        try:
            return Outcome(await self._handle(ref, request, stamp))
        except (InvalidInput, NotFound) as error:
            return Outcome(error=error)

    async def _handle(self, ref: ProfileRef, request: Request[Any], stamp: Stamp) -> Any:
        call = Call(self.work.profile(ref), self.services, self.work, stamp)
        return await HANDLERS[type(request)](call, request)


def _share_of_run(write: Write) -> int:
    """Consecutive writes of messages go together. Any other write fills a run alone."""
    request, _ = write
    return max(1, _messages_in(request)) if handlers.can_share_a_write(request) else RUN_MESSAGES


def _messages_in(request: Request[Any]) -> int:
    return len(request.messages) if type(request) is Ingest else 0
