"""A chain's memories, their status and their validity, as they follow from its statements in time order."""

import itertools
from collections.abc import Iterator

from backscroll.model.clock import from_ms, now_ms, stamp_ms
from backscroll.model.ids import digest
from backscroll.model.limits import INLINE_SOURCES
from backscroll.model.memory import Memory, MemoryStatus
from backscroll.store.records import ChainRecord, MemoryRecord, Span, Statement, Wording

TASK_LIFETIME_MS = 30 * 24 * 3600 * 1000

Runs = dict[str, list[Statement]]
"""Each memory's id and statements, oldest first."""


def time_order(statement: Statement) -> tuple[str, Span, str, str]:
    """Sorts a chain's statements in time order."""
    latest = statement.latest
    return latest.order, latest.span, statement.claim, statement.content


def run_key(statement: Statement) -> tuple[str, bool]:
    """Equal for consecutive statements that make one memory."""
    return statement.claim, statement.forgotten_at is None


def version_runs(chain: ChainRecord) -> Runs:
    """Neither the ids nor the statements depend on the order of arrival."""
    ordered = sorted(chain.statements, key=time_order)
    ids: dict[str, Iterator[str]] = {}
    found = {}
    for (claim, _), run in itertools.groupby(ordered, key=run_key):
        found[next(ids.setdefault(claim, _memory_ids(chain, claim)))] = list(run)
    return found


def _memory_ids(chain: ChainRecord, claim: str) -> Iterator[str]:
    """A claim can be made, replaced and made again, and each time is a memory of its own."""
    ids = (digest("memory", chain.id, claim, str(time)) for time in itertools.count())
    return (id for id in ids if id not in chain.retired)


def derive(chain: ChainRecord) -> list[MemoryRecord]:
    """The chain's memories, oldest first."""
    return memories_of(version_runs(chain))


def memories_of(runs: Runs) -> list[MemoryRecord]:
    versions = list(runs.items())
    return [
        _memory(id, run, newer) for (id, run), newer in zip(versions, [*versions[1:], None], strict=False)
    ]


def _memory(id: str, run: list[Statement], newer: tuple[str, list[Statement]] | None) -> MemoryRecord:
    first = run[0]
    cited = {source.id: source for statement in reversed(run) for source in statement.sources}
    # The source that dates the memory leads.
    opening = first.latest
    others = sorted((s for s in cited.values() if s.id != opening.id), key=lambda source: source.order)
    ends = [first.forgotten_at, newer[1][0].latest.said_at if newer else None]
    changes = [stamp_ms(s.revision) for s in [*run, *(newer[1][:1] if newer else [])]]
    return MemoryRecord(
        **Wording.fields_of(first.replace(topic=next((s.topic for s in run if s.topic), None))),
        id=id,
        accepted=min(source.arrival for source in cited.values()),
        status="forgotten" if first.forgotten_at is not None else "superseded" if newer else "current",
        superseded_by=newer[0] if newer else None,
        created_at=min(stamp_ms(source.arrival) for source in cited.values()),
        updated_at=max(*changes, first.forgotten_at or 0),
        valid_to=min((end for end in ends if end is not None), default=None),
        last_said_at=run[-1].latest.said_at,
        sources=(opening, *others[1 - INLINE_SOURCES :]),
        sessions=tuple(sorted({source.session_id for source in cited.values()})),
    )


def status_at(memory: MemoryRecord, moment: int) -> MemoryStatus:
    if (
        memory.status == "current"
        and memory.type == "task"
        and memory.last_said_at < moment - TASK_LIFETIME_MS
    ):
        return "expired"
    return memory.status


def to_memory(memory: MemoryRecord) -> Memory:
    """The memory as users see it."""
    return Memory(
        id=memory.id,
        type=memory.type,
        summary=memory.summary,
        content=memory.content,
        topic=memory.topic,
        status=status_at(memory, now_ms()),
        superseded_by=memory.superseded_by,
        session_id=memory.sources[0].session_id,
        created_at=from_ms(memory.created_at),
        updated_at=from_ms(memory.updated_at),
        valid_from=memory.sources[0].said,
        valid_to=None if memory.valid_to is None else from_ms(memory.valid_to),
        sources=[source.source() for source in memory.sources],
    )
