"""Whether a worker can make progress, and if not, why. Readiness, the log and `status` all ask here."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Mapping
from contextlib import suppress
from typing import Any

from prometheus_client import Gauge

from backscroll.agents.runtime.app import App
from backscroll.engine import Engine
from backscroll.kafka import groups
from backscroll.kafka.connection import Cluster
from backscroll.kafka.metadata import describe_topics
from backscroll.kafka.retry import longest_wait
from backscroll.kafka.sender import Sender
from backscroll.kafka.topics import check_usable
from backscroll.metrics import REGISTRY
from backscroll.model.errors import BackscrollError
from backscroll.model.ids import ProfileRef
from backscroll.model.request import Request
from backscroll.model.requests import GetStatus
from backscroll.store.opensearch import OpenSearchStore

log = logging.getLogger(__name__)

EXAMINE_EVERY_SECONDS = 3
PROBE_SECONDS = 3
# Callers that wait for a flush ask for the status many times a second.
STATUS_TRUSTED_SECONDS = 1
STALLED_BATCH_SECONDS = 60
# A broker takes 4,096 characters of metadata with an offset.
TOLD_CHARACTERS = 400

CHECKS = ("kafka", "topics", "store", "embedding", "waiting", "batches", "stages", "groups")
"""Causes stand before their effects."""

STALLED = Gauge("backscroll_stalled", "Whether a check of progress fails.", ["check"], registry=REGISTRY)

Problems = dict[str, str]


class Health:
    def __init__(
        self,
        apps: Mapping[str, App],
        engine: Engine,
        store: OpenSearchStore,
        cluster: Cluster,
        sender: Sender,
    ) -> None:
        self._apps = apps
        self._engine = engine
        self._store = store
        self._cluster = cluster
        self._client = sender.client
        self._settings = engine.services.settings
        self._for_status: Problems = {}
        self._trusted_until = 0.0

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(EXAMINE_EVERY_SECONDS)
            for check, problem in (await self.examine()).items():
                # In the template, so that each check's repeats are counted apart.
                log.warning(f"Not ready ({check}): %s", problem)

    async def examine(self) -> Problems:
        """The checks that fail, each with its reason."""
        store = self._store.check_writes() if "ingest" in self._apps else self._store.check_reads()
        probes = {
            "kafka": self._on_kafka(describe_topics(self._client, [])),
            "topics": self._on_kafka(check_usable(self._client, self._settings)),
            "store": store,
            "embedding": self._engine.services.embedder.check(),
        }
        found = dict(zip(probes, await asyncio.gather(*map(_failure, probes, probes.values())), strict=True))
        # These fail with their server, and would only say the same.
        for server, dependent in ("kafka", "topics"), ("store", "embedding"):
            if found[server]:
                found[dependent] = None
        found |= {
            "waiting": longest_wait(),
            "batches": self._stalled_batch(),
            "stages": self._engine.stages.stalled(),
        }
        told = {check: problem[:TOLD_CHARACTERS] for check, problem in found.items() if problem}
        for role, app in self._apps.items():
            app.batches.problems = told
            if not app.batches.joined.is_set():
                found["groups"] = f"The {role} role has yet to join its consumer group"
        for check in CHECKS:
            STALLED.labels(check).set(bool(found.get(check)))
        return {check: problem for check, problem in found.items() if problem}

    async def read(self, ref: ProfileRef, request: Request[Any]) -> Any:
        """The engine's `read`. A status also names what holds up the workers, which the store cannot know."""
        if not isinstance(request, GetStatus):
            return await self._engine.read(ref, request)
        status, problems = await asyncio.gather(self._engine.read(ref, request), self._problems_of_all())
        # A stage may be failing for other profiles alone.
        left_out = ("groups",) if ref == ProfileRef.whole(ref.namespace) else ("groups", "stages")
        causes = (problems[check] for check in ("workers", *CHECKS) if check in problems.keys() - left_out)
        return status if status.problem else status.model_copy(update={"problem": next(causes, None)})

    async def _problems_of_all(self) -> Problems:
        if time.monotonic() > self._trusted_until:
            self._trusted_until = time.monotonic() + STATUS_TRUSTED_SECONDS
            theirs, own = await asyncio.gather(self._problems_of_intake(), self.examine())
            self._for_status = theirs | own
        return self._for_status

    async def _problems_of_intake(self) -> Problems:
        group = groups.group_of(self._settings.prefix, "ingest")
        with suppress(BackscrollError):
            async with self._cluster.attempt("describe the group", PROBE_SECONDS):
                if "ingest" not in self._apps and not await groups.has_workers(self._client, group):
                    return {"workers": groups.no_worker(self._settings.prefix, "ingest")}
                return await groups.reported_problems(self._client, group)
        return {}

    async def _on_kafka(self, probe: Awaitable[object]) -> None:
        async with self._cluster.attempt("describe the topics"):
            await probe

    def _stalled_batch(self) -> str | None:
        for app in self._apps.values():
            for topic, number in app.batches.stalled(STALLED_BATCH_SECONDS):
                return f"A batch of {topic}[{number}] has been in progress for over {STALLED_BATCH_SECONDS} s"
        return None


async def _failure(check: str, probe: Awaitable[object]) -> str | None:
    try:
        await asyncio.wait_for(probe, PROBE_SECONDS)
    except BackscrollError as error:
        return str(error)
    except TimeoutError:
        return f"The {check} check got no answer in {PROBE_SECONDS} s"
    return None
