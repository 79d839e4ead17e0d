"""A chain's memories, their status and their validity, as they follow from its statements in time order."""

from collections import defaultdict, deque
from collections.abc import Container
from datetime import date
from functools import lru_cache
from itertools import pairwise

from backscroll.model.clock import DAY_MS, from_ms, now_ms, stamp_ms
from backscroll.model.ids import digest
from backscroll.model.limits import INLINE_SOURCES
from backscroll.model.memory import Memory, MemoryStatus
from backscroll.store.records import ChainRecord, MemoryRecord, Span, Statement, Wording, claim_key

TASK_LIFETIME_MS = 30 * 24 * 3600 * 1000

Runs = dict[str, list[Statement]]
"""Each memory's id and statements, oldest first."""
_Successor = tuple[str, Statement]
"""The next memory's id and first statement."""


def time_order(statement: Statement) -> tuple[str, Span, str, str]:
    """Sorts a chain's statements in time order."""
    latest = statement.latest
    return latest.order, latest.span, statement.claim, statement.content


def run_key(statement: Statement) -> tuple[str, bool]:
    """Equal for consecutive statements that make one memory."""
    return statement.claim, statement.forgotten_at is None


def version_runs(chain: ChainRecord) -> Runs:
    """Neither the ids nor the statements depend on the order of arrival.

    The runs in unread pages are only counted, so that the others get the ids that they have in the whole.
    """
    claims = {claim_key(statement.claim) for statement in chain.statements}
    retired = frozenset(chain.retired)
    unread = deque(chain.pages)
    begun: dict[str, int] = defaultdict(int)
    found: Runs = {}
    key, id = None, None
    for statement in sorted(chain.statements, key=time_order):
        while unread and unread[0].last < statement.latest.order:
            page = unread.popleft()
            for claim in claims.intersection(page.runs):
                begun[claim] += page.runs[claim]
            begun[claim_key(page.opens[0])] -= page.opens == key
            key, id = page.closes, None
        claim = claim_key(statement.claim)
        if run_key(statement) != key:
            begun[claim] += 1
            key, id = run_key(statement), None
        id = id or _memory_id(chain.id, statement.claim, begun[claim] - 1, retired)
        found.setdefault(id, []).append(statement)
    return found


def _memory_id(chain_id: str, claim: str, earlier: int, retired: frozenset[str]) -> str:
    """A claim can be made, replaced and made again. Each time takes the next id that is not retired."""
    time, known = earlier, 0
    while retired and known <= time:
        time, known = earlier, 1 << time.bit_length()
        for skipped in _retired_times(chain_id, claim, known, retired):
            time += skipped <= time
    return digest("memory", chain_id, claim, str(time))


# Only hashing tells which times are retired, and a value that keeps coming back has thousands.
@lru_cache(maxsize=256)
def _retired_times(chain_id: str, claim: str, below: int, retired: frozenset[str]) -> list[int]:
    return [time for time in range(below) if digest("memory", chain_id, claim, str(time)) in retired]


def is_first_of_claim(memory: MemoryRecord) -> bool:
    """True only if no earlier memory of its chain makes the same claim."""
    return memory.id == digest("memory", memory.chain, memory.claim, "0")


def derive(chain: ChainRecord) -> list[MemoryRecord]:
    """The chain's memories, oldest first."""
    return memories_of(version_runs(chain))


def memories_of(runs: Runs, only: Container[str] | None = None) -> list[MemoryRecord]:
    return [
        _memory(id, run, newer) for id, (run, newer) in _grounds(runs).items() if only is None or id in only
    ]


def differing(before: Runs, after: Runs) -> list[str]:
    """The ids of the memories that come, go or may change."""
    old, new = _grounds(before), _grounds(after)
    return [id for id in old | new if old.get(id) != new.get(id)]


def _grounds(runs: Runs) -> dict[str, tuple[list[Statement], _Successor | None]]:
    """All that each memory follows from."""
    newer = {id: (runs[by][0].ends_for or by, runs[by][0]) for id, by in successors(runs).items()}
    return {id: (run, newer.get(id)) for id, run in runs.items() if not run[0].ends_for}


def successors(runs: Runs) -> dict[str, str]:
    """For each memory that has been replaced, the id of the one that replaced it."""
    ids, found = list(runs), {}
    for place, (id, following) in enumerate(pairwise(ids)):
        if not _spares(runs[following][0], runs[id]):
            found[id] = following
        elif place + 2 < len(ids):
            found[id] = ids[place + 2]
    return found


def _spares(following: Statement, run: list[Statement]) -> bool:
    """Whether it only restated the run, and was forgotten by somebody who could not see that."""
    return (
        following.forgotten_under_seal
        and following.claim == run[0].claim
        and any(stamp_ms(s.latest.arrival) <= (following.forgotten_at or 0) for s in run)
    )


def ending(chain: str, statement: Statement, memory_id: str) -> Statement:
    """Ends a chain for a statement of another. It has the same sources, and so dies with it."""
    return Statement(
        # Nothing follows an event in its chain.
        type="event",
        content="(ended)",
        summary="",
        chain=chain,
        claim=digest("ending", statement.claim),
        sources=statement.sources,
        ends_for=memory_id,
    )


def _memory(id: str, run: list[Statement], newer: _Successor | None) -> MemoryRecord:
    # What this takes from the middle of a run, `pages._telling` has to look for.
    first = run[0]
    cited = {source.id: source for statement in reversed(run) for source in statement.sources}
    # The source that dates the memory leads.
    opening = first.latest
    others = sorted((s for s in cited.values() if s.id != opening.id), key=lambda source: source.order)
    ends = [first.forgotten_at, newer[1].latest.said_at if newer else None]
    changes = [stamp_ms(s.revision) for s in [*run, *(newer[1:] if newer else [])]]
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
    is_stale = memory.type == "task" and memory.last_said_at < moment - TASK_LIFETIME_MS
    is_over = memory.until is not None and memory.until < earliest_day(moment)
    return "expired" if memory.status == "current" and (is_stale or is_over) else memory.status


def earliest_day(moment: int) -> date:
    """The date in the last time zone. Every day before it is over for everybody."""
    return from_ms(moment - DAY_MS // 2).date()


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
