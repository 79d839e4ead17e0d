"""What a chain becomes as statements join it or die. Nothing here reads or writes the store."""

from collections.abc import Iterable, Mapping

from backscroll.memories.versions import place, runs
from backscroll.model.clock import Stamp, stamp_ms
from backscroll.store.records import ChainRecord, Citation, MessageRecord, Statement


def is_current(source: Citation, messages: Mapping[str, MessageRecord]) -> bool:
    """Whether the message is live, and has been neither changed nor read again since it was cited."""
    message = messages.get(source.id)
    return message is not None and (message.revision, message.reread) == (source.revision, source.reread)


def holds(statement: Statement, messages: Mapping[str, MessageRecord]) -> bool:
    """Whether every source is among the live messages, as it was when it was cited."""
    if statement.forgotten_at is None:
        return all(is_current(source, messages) for source in statement.sources)
    # A model is never shown a forgotten sentence, so only this statement keeps it in history.
    return all(s.id in messages and messages[s.id].revision == s.revision for s in statement.sources)


def revised(chain: ChainRecord, statements: Iterable[Statement]) -> ChainRecord:
    """The chain with these statements, ready to be written and then settled."""
    chain = chain.but(statements=tuple(statements), unsettled=True)
    if chain.doomed:
        left = {statement.id for statement in chain.statements}
        doomed = {id: stated for id, stated in chain.doomed.items() if left.intersection(stated)}
        chain = chain.but(doomed=doomed, retired=(*chain.retired, *sorted(chain.doomed.keys() - doomed)))
    revisions = [statement.revision for statement in chain.statements]
    return chain.but(
        shown=dict.fromkeys(runs(chain), "") | chain.shown, accepted=min(revisions, default=chain.accepted)
    )


def joined(chain: ChainRecord, statements: Iterable[Statement]) -> ChainRecord | None:
    """None if it has them all. Of two copies of a statement, a forgotten one wins."""
    held = {statement.id: statement for statement in chain.statements}
    changed = False
    for statement in statements:
        known = held.get(id := statement.id)
        if known is None or (known.forgotten_at is None and statement.forgotten_at is not None):
            held[id] = statement
            changed = True
    return revised(chain, held.values()) if changed else None


def joined_late(chain: ChainRecord, statements: Iterable[Statement]) -> ChainRecord | None:
    """`joined`, for statements that a request to forget may have overtaken."""
    return joined(chain, [overtaken(chain, statement, statement.revision) for statement in statements])


def overtaken(chain: ChainRecord, statement: Statement, accepted: Stamp) -> Statement:
    """The statement, forgotten if the memory that it restates was forgotten after it had been accepted."""
    if statement.forgotten_at is not None or all(s.forgotten_at is None for s in chain.statements):
        return statement
    own = place(statement)
    before = max((s for s in chain.statements if place(s) < own), key=place, default=None)
    after = min((s for s in chain.statements if place(s) > own), key=place, default=None)
    for other in (before, after):
        if other and other.claim == statement.claim and (other.forgotten_at or 0) > stamp_ms(accepted):
            return statement.but(forgotten_at=other.forgotten_at)
    return statement
