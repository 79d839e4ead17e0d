"""Consolidation that begins by itself, once a profile has gained enough memories and gone quiet.

Each call is taken from the run's budget, by compare-and-set, before it is made. So neither a crash nor a
second worker can overspend it. The marker has no due tag, since no flush should wait for this.
"""

import logging
from dataclasses import dataclass

from backscroll.inference.chat import ChatModel
from backscroll.inference.embedder import Embedder
from backscroll.inference.errors import BadReply
from backscroll.lifecycle.consolidate import (
    BATCH_MEMORIES,
    MERGEABLE,
    by_meaning,
    merge_confirmed,
    near_pairs,
)
from backscroll.lifecycle.migrate import is_outdated
from backscroll.memories.context import ProfileContext
from backscroll.model.clock import Stamp, now_ms, sortable
from backscroll.model.errors import Unavailable, explain
from backscroll.settings import Settings
from backscroll.store import tags
from backscroll.store.catalog_records import ProfileRecord
from backscroll.store.interface import Where
from backscroll.store.records import MarkerRecord, MemoryRecord

NEW_MEMORIES = 50
"""Fewer are not worth a run."""

_MARKER = "idle-consolidation"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Consolidator:
    chat: ChatModel | None
    embedder: Embedder
    settings: Settings

    async def step(self, profile: ProfileContext, _: object = ()) -> float | None:
        """Finishes what was asked for, and then makes at most one call of its own accord."""
        await by_meaning(self.chat, self.embedder, profile)
        if self.chat is None or not self.settings.consolidation_calls:
            return None
        try:
            async with profile.lock("consolidate"):
                return await self._when_idle(self.chat, profile)
        except (Unavailable, BadReply) as error:
            # Nothing depends on it, so it must not show as a failing stage.
            log.warning("consolidation of profile %s is put off: %s", profile.ref.scope, explain(error))
            return self.settings.consolidation_idle_seconds

    async def _when_idle(self, chat: ChatModel, profile: ProfileContext) -> float | None:
        marker = await profile.records.one(MarkerRecord, _MARKER) or MarkerRecord(id=_MARKER)
        under_way = marker.reached is not None and marker.calls_left > 0
        await profile.catch_up()
        if not under_way and await _gained(profile, marker.accepted) < NEW_MEMORIES:
            return None
        entry = await profile.catalog.one(ProfileRecord, profile.ref.scope)
        if entry is None or is_outdated(entry):
            return None
        idle = self.settings.consolidation_idle_seconds
        quiet_since = sortable(now_ms() - round(idle * 1000))
        if await _is_busy(profile, quiet_since):
            return idle
        if under_way:
            await self._advance(chat, profile, marker)
        else:
            await profile.records.save([_next_run(marker, quiet_since, self.settings.consolidation_calls)])
        return 0

    async def _advance(self, chat: ChatModel, profile: ProfileContext, marker: MarkerRecord) -> None:
        page = await profile.records.scan(MemoryRecord, *MERGEABLE, after=marker.reached or None)
        new = [memory for memory in page if memory.accepted > marker.since][:BATCH_MEMORIES]
        if pairs := await near_pairs(profile, self.embedder, new) if new else []:
            if not (paid := await profile.records.save([marker.replace(calls_left=marker.calls_left - 1)])):
                return
            (marker,) = paid
            await merge_confirmed(chat, profile, pairs, marker.accepted)
        await profile.records.save([marker.replace(reached=(new or page)[-1].position if page else None)])


def _next_run(last: MarkerRecord, stamp: Stamp, calls: int) -> MarkerRecord:
    """If the last ran out of calls, this goes on from where it stopped."""
    if last.reached is None:
        last = last.replace(since=last.accepted, reached="")
    return last.replace(accepted=stamp, calls_left=calls)


async def _gained(profile: ProfileContext, since: Stamp) -> int:
    now, then = await profile.records.scope.count(
        [Where("memory", MERGEABLE), Where("memory", MERGEABLE, accepted_until=since or sortable(0))]
    )
    return now - then


async def _is_busy(profile: ProfileContext, quiet_since: Stamp) -> bool:
    due = [tags.DUE_WINDOW, tags.DUE_EXTRACT, tags.DUE_EMBED]
    messages, earlier, *waiting = await profile.records.scope.count(
        [
            Where("message"),
            Where("message", accepted_until=quiet_since),
            Where("message", [due]),
            Where("chunk", [due]),
            Where("memory", [due]),
        ]
    )
    return messages > earlier or any(waiting)
