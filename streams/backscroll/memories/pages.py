"""Cuts a long chain into pages, and says which of them a change needs. Nothing here touches the store.

The chain's head names its pages and holds the statements that lie outside them. A page is never changed:
its statements go back into the head, and are cut again once their memories have been published.
"""

import itertools
import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from backscroll.batching import batched
from backscroll.memories.versions import run_key, time_order
from backscroll.model.ids import digest
from backscroll.model.limits import INLINE_SOURCES
from backscroll.store.records import ChainRecord, Page, Restatements, Statement, claim_key

PAGE_STATEMENTS = 64
"""The most that a clean head holds. A page has about as many, and at most twice that."""

END = "~"
"""Sorts after the order of every statement."""


def order_of(statement: Statement) -> str:
    return statement.latest.order


def cut(head: ChainRecord) -> tuple[ChainRecord, list[ChainRecord]]:
    """The head without what it has too much of, and the new pages that hold that."""
    if len(head.statements) <= PAGE_STATEMENTS:
        return head, []
    lasts = [page.last for page in head.pages]
    ordered = sorted(head.statements, key=time_order)
    kept: list[Statement] = []
    new: list[ChainRecord] = []
    for gap, group in itertools.groupby(ordered, key=lambda s: bisect_left(lasts, order_of(s))):
        statements = list(group)
        if gap == len(lasts) and len(statements) <= PAGE_STATEMENTS:
            kept = statements
        else:
            new += (_page_record(head, part) for part in _evenly(statements))
    pages = sorted([*head.pages, *map(_describe, new)], key=lambda page: page.first)
    return head.replace(statements=tuple(kept), pages=tuple(pages)), new


def _evenly(statements: Sequence[Statement]) -> Iterator[tuple[Statement, ...]]:
    """A message's statements stay together, so that no two pages overlap in time."""
    size = math.ceil(len(statements) / max(len(statements) // PAGE_STATEMENTS, 1))
    messages = (list(group) for _, group in itertools.groupby(statements, key=order_of))
    return (tuple(itertools.chain(*batch)) for batch in batched(messages, size, len))


def _page_record(head: ChainRecord, statements: tuple[Statement, ...]) -> ChainRecord:
    # With the token in its id, a page that is not named once the head has changed will never be.
    name = digest(str(head.token), *(statement.id for statement in statements))
    return ChainRecord(id=head.id + name, page_of=head.id, accepted=head.accepted, statements=statements)


def _describe(record: ChainRecord) -> Page:
    statements = record.statements
    runs = [key for key, _ in itertools.groupby(statements, key=run_key)]
    sources = [source for statement in statements for source in statement.sources]
    return Page(
        id=record.id,
        first=order_of(statements[0]),
        last=order_of(statements[-1]),
        opens=runs[0],
        closes=runs[-1],
        size=len(runs),
        runs=dict(Counter(claim_key(claim) for claim, _ in runs)),
        sessions=tuple(sorted({source.session_id for source in sources})),
        lenders=tuple(sorted({lender for statement in statements for lender in statement.lenders})),
        restates=Restatements(
            messages=len(set(map(order_of, statements))),
            arrival=min(source.arrival for source in sources),
            revision=max(source.revision for source in sources),
            has_topic=any(statement.topic for statement in statements),
        )
        if len(runs) == 1
        else None,
    )


def pages_around(head: ChainRecord, orders: Iterable[str]) -> list[Page]:
    """What it takes to derive the memories at these places in time, and the one before and after each."""
    pages = head.pages
    firsts, lasts = [page.first for page in pages], [page.last for page in pages]
    gaps = sorted({gap for at in orders for gap in (bisect_left(lasts, at), bisect_right(firsts, at))})
    opening, closing = _run_numbers(pages)
    near: set[int] = set()
    for gap in gaps:
        start = bisect_left(closing, closing[gap - 1] - 1) if gap else 0
        # A memory ends where the next begins, so this side takes one more.
        stop = bisect_right(opening, opening[gap] + 2) if gap < len(pages) else gap
        near.update(range(start, stop))
    stretches = itertools.groupby(sorted(near), key=lambda i: (opening[i], closing[i], bisect_right(gaps, i)))
    return [page for _, stretch in stretches for page in _telling([pages[i] for i in stretch])]


def _run_numbers(pages: Sequence[Page]) -> tuple[list[int], list[int]]:
    """For each page, the numbers of the runs that it opens and closes with."""
    opening, closing = [], [0]
    for before, page in zip([None, *pages], pages, strict=False):
        opening.append(closing[-1] + (before is None or before.closes != page.opens))
        closing.append(opening[-1] + page.size - 1)
    return opening, closing[1:]


def _telling(stretch: Sequence[Page]) -> Sequence[Page]:
    """Of consecutive pages within one run, those that its memory takes something from."""
    said = {page.id: page.restates for page in stretch if page.restates}
    if not said:
        return stretch
    needed = {min(said, key=lambda id: said[id].arrival), max(said, key=lambda id: said[id].revision)}
    needed.update(itertools.islice((id for id in said if said[id].has_topic), 1))
    sessions: set[str] = set()
    for page in stretch:
        if not sessions.issuperset(page.sessions):
            sessions.update(page.sessions)
            needed.add(page.id)
    latest_sources = 0
    for id in reversed(said):
        needed.add(id)
        if (latest_sources := latest_sources + said[id].messages) >= INLINE_SOURCES:
            break
    return [page for page in stretch if page.id in needed]
