"""What still holds at the moment that a question is about."""

from collections import defaultdict
from collections.abc import Sequence

from backscroll.memories.chain_store import chains_citing
from backscroll.memories.versions import status_at, successors, version_runs
from backscroll.model.clock import now_ms, to_ms
from backscroll.model.memory import MemoryStatus
from backscroll.model.requests import Recall
from backscroll.store import tags
from backscroll.store.collection import Collection
from backscroll.store.records import Citation, Forgotten, MemoryRecord, MessageRecord

# Each takes a round trip. A fact that changes more often tends to keep its wording, and is found by that.
VERSIONS_FOLLOWED = 4


def as_it_stood(memory: MemoryRecord, request: Recall) -> MemoryRecord | None:
    """The memory without what happened after `as_of`. None if it was not yet said, or is forgotten."""
    if memory.status == "forgotten":
        return None
    if request.as_of is None:
        return memory
    moment = to_ms(request.as_of)
    if memory.sources[0].said_at > moment:
        return None
    sources = tuple(source for source in memory.sources if source.said_at <= moment)
    memory = memory.replace(sources=sources, last_said_at=max(source.said_at for source in sources))
    if memory.valid_to is not None and memory.valid_to > moment:
        return memory.replace(status="current", superseded_by=None, valid_to=None)
    return memory


def status_of(memory: MemoryRecord, request: Recall) -> MemoryStatus:
    today = request.reference_date or request.as_of
    return status_at(memory, to_ms(today) if today else now_ms())


async def current_versions(
    records: Collection, superseded: Sequence[MemoryRecord], request: Recall
) -> list[MemoryRecord]:
    current = []
    for _ in range(VERSIONS_FOLLOWED):
        newer = await records.get(MemoryRecord, (m.superseded_by for m in superseded if m.superseded_by))
        stood = [memory for stored in newer.values() if (memory := as_it_stood(stored, request))]
        current += [memory for memory in stood if memory.status == "current"]
        superseded = [memory for memory in stood if memory.status == "superseded"]
    return current


async def replaced_words(
    records: Collection, message_ids: Sequence[str], request: Recall
) -> dict[str, list[tuple[str, Citation]]]:
    """For each message, where it says something that has been replaced, and in which chain."""
    moment = to_ms(request.as_of) if request.as_of else None
    found = defaultdict(list)
    # Chains, since a memory keeps only a few of its sources.
    for chain in await chains_citing(records, message_ids, tags.REVISED):
        runs = version_runs(chain)
        for id, newer in successors(runs).items():
            if moment is None or runs[newer][0].latest.said_at <= moment:
                for source in (source for statement in runs[id] for source in statement.sources):
                    found[source.id].append((chain.id, source))
    return found


def without_replaced(message: MessageRecord, replaced: Sequence[tuple[str, Citation]]) -> MessageRecord:
    hidden = [Forgotten(span=source.span, at=0) for _, source in replaced]
    return message.replace(forgotten=(*message.forgotten, *hidden))
