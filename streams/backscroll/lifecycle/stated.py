"""What a request that names a memory acts on, while other writes may be changing it."""

from collections.abc import Callable
from dataclasses import dataclass

from backscroll.memories.chain_store import read_chains
from backscroll.memories.context import ProfileContext
from backscroll.memories.markers import live_messages
from backscroll.memories.selection import Selection
from backscroll.memories.verdicts import came_before, last_revised
from backscroll.memories.versions import version_runs
from backscroll.memories.views import view_of
from backscroll.model.clock import Stamp
from backscroll.model.errors import NotFound
from backscroll.model.filters import Seal
from backscroll.pipeline.message_records import with_marks_of
from backscroll.store.records import ChainRecord, Citation, MemoryRecord, MessageRecord, Span, Statement


@dataclass(frozen=True)
class Stated:
    """A memory's statements and their messages, as a request finds them."""

    statements: list[Statement]
    messages: dict[str, MessageRecord]
    revised: Stamp

    @property
    def sources(self) -> list[Citation]:
        """Those whose spans still fit their messages."""
        cited = (source for statement in self.statements for source in statement.sources)
        return [s for s in cited if s.id in self.messages and self.messages[s.id].revision == s.revision]


def stated_before(
    chain: ChainRecord | None, memory_id: str, stamp: Stamp, revised: Stamp = "", seal: Seal | None = None
) -> list[Statement]:
    """Under a seal, only those that the caller can see."""
    if chain is None:
        return []
    runs = view_of(chain, Selection(seal).shows).runs if seal else version_runs(chain)
    return [s for s in runs.get(memory_id, []) if came_before(s, stamp, max(revised, chain.revised))]


async def read_stated(
    profile: ProfileContext, memory: MemoryRecord, stamp: Stamp, seal: Seal | None
) -> Stated:
    """Raises `NotFound` if another write has just taken the memory away."""
    chain = (await read_chains(profile.records, [memory.chain])).get(memory.chain)
    statements = stated_before(chain, memory.id, stamp, seal=seal)
    messages = await live_messages(profile, (source.id for s in statements for source in s.sources))
    stated = Stated(statements, messages, last_revised(chain, messages) if chain else "")
    if not stated.sources:
        raise gone(memory)
    return stated


async def mark_sources(
    profile: ProfileContext, stated: Stated, mark: Callable[[MessageRecord, Span], MessageRecord]
) -> Stamp:
    """Marks the cited words, wherever an edit has moved them meanwhile. Returns the latest such edit."""
    marked: dict[str, MessageRecord] = {}
    for source in stated.sources:
        marked[source.id] = mark(marked.get(source.id) or stated.messages[source.id], source.span)

    def carry(message: MessageRecord) -> MessageRecord | None:
        if message.deleted or message.accepted != marked[message.id].accepted:
            return None
        after = with_marks_of(message, marked[message.id])
        if after.visible != message.visible:
            return after.replace(embedded="")
        return after if after.corrected != message.corrected else None

    latest = await profile.records.update_existing([stated.messages[id] for id in marked], carry)
    return max((m.revision for m in latest.values() if m.revision != marked[m.id].revision), default="")


def gone(memory: MemoryRecord) -> NotFound:
    return NotFound(f"the memory {memory.id} has just been changed or deleted: look it up again")
