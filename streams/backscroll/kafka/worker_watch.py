"""A client's wait for a reply, which ends early if there is no worker to send one."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass

from backscroll.kafka import groups
from backscroll.kafka.connection import Cluster
from backscroll.kafka.sender import Sender
from backscroll.model.errors import BackscrollError, Unavailable
from backscroll.settings import Settings

LOOK_EVERY_SECONDS = 1
LOOK_SECONDS = 2
# A worker that is being restarted has this long to join its group.
ABSENT_SECONDS = 5


@dataclass
class _Seen:
    at: float = 0
    absent: bool = False
    problem: str | None = None


class WorkerWatch:
    """Calls that wait at once share their looks at the group."""

    def __init__(self, settings: Settings, cluster: Cluster, sender: Sender) -> None:
        self._prefix = settings.prefix
        self._timeout = settings.kafka_reply_timeout
        self._cluster = cluster
        self._client = sender.client
        self._seen = {"ingest": _Seen(), "recall": _Seen()}

    async def await_reply(self, reply: asyncio.Future[bytes], *, writes: bool) -> bytes:
        role = "ingest" if writes else "recall"
        consequence = " The write may still apply." if writes else ""
        seen = self._seen[role]
        sent = attended = time.monotonic()
        while True:
            await asyncio.wait(
                [reply], timeout=min(LOOK_EVERY_SECONDS, sent + self._timeout - time.monotonic())
            )
            if not reply.done():
                await self._look(role)
            if reply.done():
                return reply.result()
            now = time.monotonic()
            attended = attended if seen.absent else now
            if now - attended > ABSENT_SECONDS or now - sent >= self._timeout:
                waited = round(min(now - sent, self._timeout), 1)
                cause = groups.no_worker(self._prefix, role) if seen.absent else seen.problem
                hint = f"Is `backscroll worker` running, with the prefix {self._prefix}?"
                raise Unavailable(f"No reply in {waited:g} s.{consequence} {cause or hint}")

    async def _look(self, role: str) -> None:
        seen, group = self._seen[role], groups.group_of(self._prefix, role)
        if time.monotonic() - seen.at < LOOK_EVERY_SECONDS:
            return
        seen.at = time.monotonic()
        absent, problems = False, {}
        # A login that may not describe the group just waits.
        with suppress(BackscrollError):
            async with self._cluster.attempt("describe the group", LOOK_SECONDS):
                absent = not await groups.has_workers(self._client, group)
                problems = {} if absent else await groups.reported_problems(self._client, group)
        seen.absent, seen.problem = absent, next(iter(problems.values()), None)
