"""Lets forgetting or deleting a memory reach what says the same but is not in its chain at that moment.

A message that was just sent, or just edited, waits to be extracted. Without this the outcome would depend
on how far extraction had come. Nothing here touches the store.
"""

from collections.abc import Mapping, Sequence

from backscroll.memories.pages import order_of
from backscroll.model.clock import Stamp
from backscroll.model.ids import digest
from backscroll.store.records import ChainRecord, MessageRecord, Statement, Verdict

_AFTER_ALL = "~"


def last_revised(chain: ChainRecord, messages: Mapping[str, MessageRecord]) -> Stamp:
    """The latest edit that the chain knows of, or that these messages show."""
    cited = ((s, messages.get(s.id)) for statement in chain.statements for s in statement.sources)
    return max([chain.revised, *(m.revision for source, m in cited if m and m.revision != source.revision)])


def new_verdict(
    chain: ChainRecord, run: Sequence[Statement], stamp: Stamp, revised: Stamp, *, deleted: bool, sealed: bool
) -> Verdict:
    first, last = order_of(run[0]), order_of(run[-1])
    claim, forgotten = run[0].claim, run[0].forgotten_at is not None
    orders = list(map(order_of, chain.statements))
    before = max((order for order in orders if order < first), default="")
    after = min((order for order in orders if order > last), default=_AFTER_ALL)
    sessions = {digest(source.session_id) for s in run for source in s.sources} if sealed else ()
    return Verdict(
        deleted=deleted,
        stamp=stamp,
        revised=max(stamp, revised),
        claim=claim,
        forgotten=forgotten,
        orders=(before, first, last, after),
        sessions=tuple(sorted(sessions)),
    )


def came_before(statement: Statement, stamp: Stamp, revised: Stamp) -> bool:
    is_edited = statement.revision <= revised and all(s.arrival <= stamp for s in statement.sources)
    return statement.revision <= stamp or is_edited


def verdict_for(
    chain: ChainRecord,
    statement: Statement,
    beside: Sequence[Statement],
    messages: Mapping[str, MessageRecord],
) -> Verdict | None:
    """The verdict on the memory that a new statement would have been part of. `beside` arrive with it."""
    for verdict in reversed(chain.verdicts):
        if (verdict.claim, verdict.forgotten) != (statement.claim, statement.forgotten_at is not None):
            continue
        before, first, last, after = verdict.orders
        order, sources = order_of(statement), [messages[source.id] for source in statement.sources]
        others = (order_of(s) for s in (*chain.statements, *beside) if s.claim != statement.claim)
        if (
            came_before(statement, verdict.stamp, verdict.revised)
            and all(max(message.restored, message.reread) <= verdict.stamp for message in sources)
            and (not verdict.sessions or all(digest(m.session_id) in verdict.sessions for m in sources))
            and before < order < after
            and not any(order < other < first or last < other < order for other in others)
        ):
            return verdict
    return None
