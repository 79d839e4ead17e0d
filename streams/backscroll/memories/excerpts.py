"""A chain's head together with those of its pages that have been read. Nothing here touches the store."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Self

from backscroll.memories.pages import order_of
from backscroll.memories.versions import version_runs
from backscroll.store.records import ChainRecord, Statement, claim_key


@dataclass(frozen=True)
class Excerpt:
    head: ChainRecord
    """As it is stored."""
    chain: ChainRecord
    """With every statement that was read. Its `pages` are the unread ones."""
    read: Mapping[str, tuple[Statement, ...]]
    """The statements of each page that was read."""

    @classmethod
    def of(cls, head: ChainRecord, read: Mapping[str, tuple[Statement, ...]]) -> Self:
        if not read:
            return cls(head, head, read)
        statements = (*(statement for page in read.values() for statement in page), *head.statements)
        unread = tuple(page for page in head.pages if page.id not in read)
        return cls(head, head.replace(statements=statements, pages=unread), read)

    @property
    def to_check(self) -> tuple[Statement, ...]:
        """Pages were checked when they were cut, and are checked again only when all are read."""
        return (self.head if self.chain.pages else self.chain).statements

    def changed_to(self, chain: ChainRecord) -> Self:
        """With the head to store. That takes in the statements of each page that the change touches."""
        pages = [page for page in self.head.pages if page.id in self.read]
        firsts = [page.first for page in pages]
        held: dict[str | None, list[Statement]] = defaultdict(list)
        for statement in chain.statements if pages else ():
            page = pages[bisect_right(firsts, order := order_of(statement)) - 1]
            held[page.id if page.first <= order <= page.last else None].append(statement)
        intact = {id: read for id, read in self.read.items() if read and tuple(held.get(id, ())) == read}
        opened = self.read.keys() - intact
        head = chain.replace(
            token=self.head.token,
            statements=tuple(s for id in held if id not in intact for s in held[id])
            if pages
            else chain.statements,
            pages=tuple(page for page in self.head.pages if page.id not in opened),
            opened=(*chain.opened, *sorted(opened)),
        )
        return type(self)(head, chain, intact)

    def renumbers(self, after: Self, since: str) -> bool:
        """Whether what was added, from that place on, gives other ids to memories in the pages after it.

        An id counts the earlier memories with the same claim.
        """
        later = [page for page in after.head.pages if page.last >= since]
        if not (later and self.chain.pages):
            return False
        known = version_runs(self.chain)
        claims = {claim_key(run[0].claim) for id, run in version_runs(after.chain).items() if id not in known}
        return any(not claims.isdisjoint(page.runs) for page in later)

    def lacks(self, memory_ids: Collection[str]) -> bool:
        """Whether these memories may rest on more than the pages around the head's own statements."""
        if not (self.chain.pages and memory_ids):
            return False
        own = set(map(order_of, self.head.statements))
        runs = version_runs(self.chain)
        ids = list(runs)
        places = [place for place, run in enumerate(runs.values()) if not own.isdisjoint(map(order_of, run))]
        return not {id for at in places for id in ids[max(at - 1, 0) : at + 2]}.issuperset(memory_ids)
