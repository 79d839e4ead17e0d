"""What a chain becomes as statements join it or die. Nothing here reads or writes the store."""

import itertools
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence

from backscroll.memories.versions import differing, time_order, version_runs
from backscroll.model.clock import Stamp, sortable, stamp_ms
from backscroll.store.records import ChainRecord, Citation, MessageRecord, Statement


def is_current(source: Citation, messages: Mapping[str, MessageRecord]) -> bool:
    """Whether the message is live, and has been neither changed nor read again since it was cited."""
    message = messages.get(source.id)
    return message is not None and (message.revision, message.reread) == (source.revision, source.reread)


def is_supported(statement: Statement, messages: Mapping[str, MessageRecord]) -> bool:
    """Whether every source is among the live messages, as it was when it was cited."""
    if statement.forgotten_at is None:
        return all(is_current(source, messages) for source in statement.sources)
    # A model is never shown a forgotten sentence, so only this statement keeps it in history.
    return all(s.id in messages and messages[s.id].revision == s.revision for s in statement.sources)


def standing(statements: Sequence[Statement], messages: Mapping[str, MessageRecord]) -> list[Statement]:
    """A chain's statements as the live messages leave them.

    That of a forgotten message is forgotten, or dropped if others had said the same.
    """
    kept = [statement for statement in statements if is_supported(statement, messages)]
    times = {
        statement.id: at
        for statement in kept
        for source in statement.sources
        if (at := messages[source.id].forgotten_at) is not None
    }
    if not times:
        return kept
    dropped: set[str] = set()
    for _, group in itertools.groupby(sorted(kept, key=time_order), key=lambda statement: statement.claim):
        run = {statement.id: statement for statement in group}
        others = [stamp_ms(s.revision) for id, s in run.items() if id not in times and s.forgotten_at is None]
        dropped.update(id for id in run if id in times and others and min(others) <= times[id])
    return [
        s.replace(forgotten_at=times.get(s.id)) if s.forgotten_at is None else s
        for s in kept
        if s.id not in dropped or s.forgotten_under_seal
    ]


def recited(statement: Statement, messages: Mapping[str, MessageRecord]) -> Statement:
    """The statement, with whatever citations have come to hold since an older release made its own."""

    def again(source: Citation) -> Citation:
        message = messages.get(source.id)
        if message is None or message.revision != source.revision:
            return source
        return message.cite(source.span).replace(reread=source.reread)

    return statement.replace(sources=tuple(map(again, statement.sources)))


def marked_dirty(chain: ChainRecord, statements: Iterable[Statement]) -> ChainRecord:
    """The chain with these statements, ready to be written and then materialised."""
    before = version_runs(chain)
    if sealed := {stamp_ms(verdict.stamp) for verdict in chain.verdicts if verdict.sessions}:
        statements = [
            s.replace(forgotten_under_seal=True) if s.forgotten_at in sealed else s for s in statements
        ]
    chain = chain.replace(statements=tuple(statements), dirty=True)
    if chain.pending_deletion:
        left = {statement.id for statement in chain.statements}
        pending_deletion = {
            id: stated for id, stated in chain.pending_deletion.items() if left.intersection(stated)
        }
        chain = chain.replace(
            pending_deletion=pending_deletion,
            retired=(*chain.retired, *sorted(chain.pending_deletion.keys() - pending_deletion)),
        )
    revisions = [statement.revision for statement in chain.statements]
    return chain.replace(
        published=dict.fromkeys(differing(before, version_runs(chain)), "") | chain.published,
        accepted=min(revisions, default=chain.accepted),
    )


def with_statements(chain: ChainRecord, statements: Iterable[Statement]) -> ChainRecord | None:
    """None if it has them all. Of two copies of a statement, a forgotten one wins."""
    held = {statement.id: statement for statement in chain.statements}
    changed = False
    for statement in statements:
        known = held.get(id := statement.id)
        if known is None or (known.forgotten_at is None and statement.forgotten_at is not None):
            held[id] = statement
            changed = True
    return marked_dirty(chain, held.values()) if changed else None


def with_late_statements(chain: ChainRecord, statements: Iterable[Statement]) -> ChainRecord | None:
    """`with_statements`, for statements that a request to forget may have overtaken."""
    return with_statements(chain, with_forgetting(chain, [(s, s.revision) for s in statements]))


def with_forgetting(chain: ChainRecord, accepted: Iterable[tuple[Statement, Stamp]]) -> list[Statement]:
    """Each statement, forgotten if the memory that it restates was forgotten after it had been accepted."""
    if all(statement.forgotten_at is None for statement in chain.statements):
        return [statement for statement, _ in accepted]
    ordered = sorted(chain.statements, key=time_order)

    # While a broker's clock catches up, many writes have one millisecond.
    requests = {stamp_ms(request): request for request in sorted(chain.forgets.values())}

    def is_later(forgotten_at: int, stamp: Stamp) -> bool:
        return requests.get(forgotten_at, sortable(forgotten_at)) > stamp

    def follow_neighbours(statement: Statement, stamp: Stamp) -> Statement:
        start = bisect_left(ordered, time_order(statement), key=time_order)
        end = bisect_right(ordered, time_order(statement), key=time_order)
        for other in (*ordered[max(start - 1, 0) : start], *ordered[end : end + 1]):
            if _reaches(other, statement) and is_later(other.forgotten_at or 0, stamp):
                return statement.replace(forgotten_at=other.forgotten_at)
        return statement

    return [follow_neighbours(s, stamp) if s.forgotten_at is None else s for s, stamp in accepted]


def _reaches(forgotten: Statement, other: Statement) -> bool:
    sessions = {source.session_id for source in forgotten.sources}
    return forgotten.claim == other.claim and (
        not forgotten.forgotten_under_seal or all(source.session_id in sessions for source in other.sources)
    )
