"""A profile as a filter leaves it. This is the one place where a filter is applied.

A read is handed this view in place of the profile's scope, so it is sealed whatever it searches for or reads
by id. Messages are selected by their tags. Memories and chains are derived again from what is visible.
"""

import sys
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from backscroll.language.matching import QueryTerms
from backscroll.memories.chain_store import read_excerpts
from backscroll.memories.context import ProfileContext
from backscroll.memories.selection import Selection
from backscroll.memories.versions import is_first_of_claim, version_runs
from backscroll.memories.views import ChainView, view_of
from backscroll.model.filters import Seal
from backscroll.store import rank_features, tags
from backscroll.store.collection import PAGE, Collection
from backscroll.store.indexing import to_document
from backscroll.store.interface import Hit, Kind, Scope, Search, Stored, Where
from backscroll.store.records import ChainRecord, MemoryRecord, MessageRecord, Record
from backscroll.store.view import View

_CURRENT, _SUPERSEDED = tags.status("current"), tags.status("superseded")


def filtered(profile: ProfileContext, where: Seal | None) -> ProfileContext:
    """For one request: the view keeps the chains that it has read."""
    if where is None:
        return profile
    return replace(profile, records=Collection(FilteredView(profile.records.scope, Selection(where))))


class FilteredView(View):
    def __init__(self, scope: Scope, selection: Selection) -> None:
        super().__init__(scope)
        self._stored = Collection(scope)
        self._selection = selection
        self._chains: dict[str, tuple[ChainRecord, ChainView]] = {}
        self._moved: list[MemoryRecord] | None = None

    async def get(self, kind: Kind, ids: Sequence[str]) -> dict[str, Stored]:
        """A memory may have become part of an earlier one, and then comes with that one's id."""
        match kind:
            case "message":
                found = await self._scope.get(kind, ids)
                return {id: stored for id, stored in found.items() if self._shows_message(stored)}
            case "memory":
                shown = await self._shown((await self._stored.get(MemoryRecord, ids)).values())
                return {id: _as_stored(memory) for id, memory in shown.items()}
            case "chain":
                return {chain.id: _as_stored(chain) for chain in await self._shown_chains(ids)}
            case "marker":
                return await self._scope.get(kind, ids)
        raise NotImplementedError(f"a filtered read has no use for a {kind}")

    async def scan(self, where: Where, limit: int, *, descending: bool = False) -> list[Stored]:
        match where.kind:
            case "message":
                return await self._scope.scan(
                    self._selection.of_messages(where), limit, descending=descending
                )
            case "memory":
                found: Sequence[Record] = await self._scan_memories(where, limit, descending)
            case "chain":
                found = await self._scan_chains(where)
            case kind:
                raise NotImplementedError(f"a filtered read has no use for a {kind}")
        ordered = sorted(found, key=lambda record: record.position, reverse=descending)
        return [_as_stored(record) for record in ordered[:limit]]

    async def count(self, wheres: Sequence[Where]) -> list[int]:
        if any(where.kind != "message" for where in wheres):
            return [len(await self.scan(where, sys.maxsize)) for where in wheres]
        return await self._scope.count([*map(self._selection.of_messages, wheres)])

    def narrowed(self, where: Where) -> Where:
        if where.kind == "message":
            return self._selection.of_messages(where, in_any_session=_follows_messages(where))
        # What only a hidden message replaced is current here.
        widened = [_with_superseded(group) for group in where.tags]
        return self._selection.of_memories(replace(where, tags=widened))

    async def checked(self, searches: Sequence[Search], found: Sequence[list[Hit]]) -> list[list[Hit]]:
        doubted = [
            {hit.id for hit in hits if _may_differ(search, hit)}
            for search, hits in zip(searches, found, strict=True)
        ]
        stored = await self._stored.get(MemoryRecord, set().union(*doubted))
        shown = await self._shown(stored.values())
        results = []
        for search, hits, ids in zip(searches, found, doubted, strict=True):
            kept: dict[str, Hit] = {}
            for hit in (
                filter(self._selection.shows_session_of, hits) if _follows_messages(search.where) else hits
            ):
                if hit.id not in ids:
                    kept.setdefault(hit.id, hit)
                elif (memory := shown.get(hit.id)) and _is_found(search, memory, stored[hit.id]):
                    features = cast(dict[str, Any], rank_features.of_memory(memory))
                    kept.setdefault(memory.id, Hit(memory.id, hit.score, features))
            results.append(list(kept.values()))
        return results

    def _shows_message(self, stored: Stored) -> bool:
        return self._selection.shows(MessageRecord.from_json(stored.body))

    async def _shown(self, memories: Iterable[MemoryRecord]) -> dict[str, MemoryRecord]:
        """What each stored memory is here, by its stored id. One that is wholly hidden is left out."""
        stored = {memory.id: memory for memory in memories}
        shown = {id: memory for id, memory in stored.items() if self._is_untouched(memory)}
        others = {id: memory for id, memory in stored.items() if id not in shown}
        unread = {memory.chain for memory in others.values()} - self._chains.keys()
        heads = await self._stored.get(ChainRecord, unread)
        whole = {id for id, head in heads.items() if self._selection.shows_whole(head)}
        shown |= {id: m for id, m in others.items() if m.chain in whole and self._selection.shows_all(m)}
        others = {id: memory for id, memory in others.items() if id not in shown}
        for chain, view in await self._views((memory.chain for memory in others.values()), heads):
            # Forgetting the visible part of a memory leaves its id with the hidden part, if that came first.
            if parted := others.keys() & chain.forgets.keys():
                forgotten = {m.claim: m for m in view.memories(view.runs).values() if m.status == "forgotten"}
                shown |= {id: forgotten[others[id].claim] for id in parted if others[id].claim in forgotten}
            shown |= view.memories(others)
        return shown

    def _is_untouched(self, memory: MemoryRecord) -> bool:
        """Most are, and need no chain: nothing follows it, and nothing before it can become part of it."""
        return memory.status == "current" and is_first_of_claim(memory) and self._selection.shows_all(memory)

    async def _views(
        self, chain_ids: Iterable[str], heads: Mapping[str, ChainRecord]
    ) -> list[tuple[ChainRecord, ChainView]]:
        """`heads` has those of the chains that exist and have not been read before."""
        ids = set(chain_ids)
        unread = [heads[id] for id in ids - self._chains.keys() if id in heads]
        for chain in (excerpt.chain for excerpt in await read_excerpts(self._stored, unread, {})):
            view = view_of(chain, self._selection.shows)
            for run in view.runs.values():
                run[:] = map(self._selection.without_lent_words, run)
            self._chains[chain.id] = chain, view
        return [self._chains[id] for id in ids if id in self._chains]

    async def _shown_chains(self, wanted: Iterable[str]) -> list[ChainRecord]:
        """A long chain with nothing hidden stays in its pages. Any other is read whole, and shown as one."""
        ids = set(wanted)
        parts = await self._stored.get(ChainRecord, ids - self._chains.keys())
        whole = {id: part for id, part in parts.items() if self._selection.shows_whole(part)}
        heads = {id: part for id, part in parts.items() if not part.page_of}
        return [*whole.values(), *await self._visible_chains(ids - whole.keys(), heads)]

    async def _visible_chains(
        self, ids: Iterable[str], heads: Mapping[str, ChainRecord]
    ) -> list[ChainRecord]:
        return [
            ChainRecord(
                id=chain.id,
                token=chain.token,
                statements=tuple(statement for run in view.runs.values() for statement in run),
                # The ids of hidden memories are passed over, so that the others keep theirs.
                retired=(*chain.retired, *(id for id in version_runs(chain) if id not in view.runs)),
            )
            for chain, view in await self._views(ids, heads)
            if view.runs
        ]

    async def _scan_chains(self, where: Where) -> list[ChainRecord]:
        documents = self._stored.pages(ChainRecord, *where.tags)
        parts = [document async for page in documents for document in page]
        chains = await self._shown_chains(part.page_of or part.id for part in parts)
        paged = {chain.id for chain in chains if chain.pages}
        pages = (part for part in parts if part.page_of in paged and self._selection.shows_whole(part))
        return [*(chain for chain in chains if _matches(where, chain)), *pages]

    async def _scan_memories(self, where: Where, limit: int, descending: bool) -> list[MemoryRecord]:
        """At least the first `limit` matches, in no order."""
        found = {memory.id: memory for memory in await self._moved_memories() if _matches(where, memory)}
        async for page in self._pages(self.narrowed(where), descending, min(2 * limit, PAGE)):
            found |= {m.id: m for m in (await self._shown(page)).values() if _matches(where, m)}
            reached = page[-1].position
            passed = (m.position >= reached if descending else m.position <= reached for m in found.values())
            if sum(passed) >= limit:
                break
        return list(found.values())

    async def _moved_memories(self) -> list[MemoryRecord]:
        """Those that may have lost their first statement, and so stand elsewhere than they are stored."""
        if self._moved is None:
            pages = self._pages(self._selection.of_divisible_memories(), False, PAGE)
            self._moved = [m async for page in pages for m in (await self._shown(page)).values()]
        return self._moved

    def _pages(self, where: Where, descending: bool, size: int) -> AsyncIterator[list[MemoryRecord]]:
        return self._stored.pages(
            MemoryRecord,
            *where.tags,
            after=where.after,
            before=where.before,
            descending=descending,
            size=size,
        )


def _listed(group: str | Sequence[str]) -> Sequence[str]:
    return [group] if isinstance(group, str) else group


def _with_superseded(group: str | Sequence[str]) -> str | Sequence[str]:
    return [*_listed(group), _SUPERSEDED] if _CURRENT in _listed(group) else group


def _follows_messages(where: Where) -> bool:
    """Such a search stays in the sessions of those messages, so no crowd can hide its hits.

    A recall makes dozens. It is cheaper to check their few hits than to send each with a thousand sessions.
    """
    return any(all(map(tags.is_of_one_session, _listed(group))) for group in where.tags)


def _may_differ(search: Search, hit: Hit) -> bool:
    """A memory with one source was found by that source's own tags, and its features come from it alone."""
    return search.where.kind == "memory" and bool(
        search.where.tags or len(hit.features.get("sources", ())) != 1
    )


def _is_found(search: Search, memory: MemoryRecord, stored: MemoryRecord) -> bool:
    """Whether the search would have found the memory as it is shown: it was indexed in the stored words."""
    text = "\n".join([memory.content, *memory.questions])
    if (
        search.terms is not None
        and memory.content != stored.content
        and not QueryTerms(search.terms).found_in(text)
    ):
        return False
    return _matches(search.where, memory)


def _matches(where: Where, record: Record) -> bool:
    own = set(to_document(record).tags) if where.tags else set()
    return where.spans(record.position) and not any(own.isdisjoint(_listed(group)) for group in where.tags)


def _as_stored(record: Record) -> Stored:
    return Stored(record.to_json(), record.position, record.token or (0, 0))
