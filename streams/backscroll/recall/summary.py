"""A profile as Markdown for a system prompt. It is put together in code, and calls no model."""

import asyncio
import itertools
from collections.abc import Sequence

from backscroll.memories.chain_store import chains_citing
from backscroll.memories.context import ProfileContext
from backscroll.memories.markers import live_messages
from backscroll.memories.versions import TASK_LIFETIME_MS, memories_of, status_at, version_runs
from backscroll.model.clock import from_ms, now_ms, sortable
from backscroll.model.memory import MemoryType
from backscroll.recall.markdown import LINE_CHARACTERS, Section, fitted, line
from backscroll.store import tags
from backscroll.store.records import MemoryRecord, MessageRecord

# No line is shorter, which bounds how many memories are worth hit.
SHORTEST_LINE_CHARACTERS = 20
RECENT_EVENTS = 20
LAST_MESSAGES = 10

# Each section's heading, and the lines that it takes in its turn while there is room.
_SECTIONS: dict[MemoryType, tuple[str, int]] = {
    "fact": ("Facts", 3),
    "instruction": ("Instructions", 3),
    "event": ("Recent Events", 1),
    "task": ("Open Tasks", 1),
}
_LAST_SESSION = "Last Session"


async def summary(profile: ProfileContext, session_id: str | None, budget: int) -> str:
    """At most `budget` characters; empty if there is nothing to tell."""
    await profile.refresh()
    width = min(LINE_CHARACTERS, budget // 2)
    sections = await asyncio.gather(
        *(_memories(profile, kind, budget // SHORTEST_LINE_CHARACTERS, width) for kind in _SECTIONS),
        _last_session(profile, session_id, width),
    )
    blocks = []
    for section, lines in zip(sections, fitted(sections, budget), strict=True):
        # A conversation reads from the top, under the line that names it.
        ordered = [*lines[:1], *reversed(lines[1:])] if section.heading == _LAST_SESSION else lines
        blocks += ["\n".join([f"## {section.heading}", *ordered])] if lines else []
    return "\n\n".join(blocks)


async def _memories(profile: ProfileContext, kind: MemoryType, limit: int, width: int) -> Section:
    memories = await profile.records.scan(
        MemoryRecord,
        tags.status("current"),
        tags.memory_type(kind),
        limit=min(limit, RECENT_EVENTS) if kind == "event" else limit,
        after=sortable(now_ms() - TASK_LIFETIME_MS) if kind == "task" else None,
        descending=True,
    )
    lines = []
    holding = (memory for memory in memories if status_at(memory, now_ms()) == "current")
    for memory in sorted(holding, key=lambda memory: -memory.last_said_at):
        source = memory.sources[0]
        day = from_ms(memory.last_said_at, source.utc_offset).date()
        lines.append(line(f"- {day}{f' {source.author}' if source.author else ''}: {memory.content}", width))
    heading, share = _SECTIONS[kind]
    return Section(heading, lines, share)


async def _last_session(profile: ProfileContext, session_id: str | None, width: int) -> Section:
    scan = profile.records.scan
    if session_id is None:
        latest = await scan(MessageRecord, tags.SAID, limit=1, descending=True)
        session_id = latest[0].session_id if latest else ""
    found = await scan(
        MessageRecord, tags.SAID, tags.session(session_id), limit=4 * LAST_MESSAGES, descending=True
    )
    live = list((await live_messages(profile, (message.id for message in found))).values())
    if not live:
        return Section(_LAST_SESSION, [])
    outdated = await _outdated(profile, live)
    spoken = (m for m in live if m.role in ("user", "assistant") and m.visible and m.id not in outdated)
    lines = [line(f'Session "{session_id}", last active on {live[0].said.date()}.', width)]
    for message in itertools.islice(spoken, LAST_MESSAGES):
        lines.append(
            line(f"- {message.said:%H:%M} {message.author or message.role}: {message.visible}", width)
        )
    return Section(_LAST_SESSION, lines)


async def _outdated(profile: ProfileContext, messages: Sequence[MessageRecord]) -> set[str]:
    """The messages that state something which has been replaced, or has expired."""
    ids: set[str] = set()
    for chain in await chains_citing(profile.records, (message.id for message in messages)):
        for memory in memories_of(runs := version_runs(chain)):
            if status_at(memory, now_ms()) in ("superseded", "expired"):
                ids.update(statement.latest.id for statement in runs[memory.id])
    return ids
