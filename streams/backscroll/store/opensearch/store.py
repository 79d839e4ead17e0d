"""The store's interface over the index."""

from collections.abc import Mapping, Sequence
from functools import partial

from backscroll.settings import Settings
from backscroll.store.interface import (
    CATALOG,
    Hit,
    Kind,
    Put,
    Remove,
    Scope,
    Search,
    Store,
    Stored,
    Token,
    Where,
)
from backscroll.store.opensearch import layout, queries
from backscroll.store.opensearch.index import Index
from backscroll.store.opensearch.server import Json
from backscroll.tasks import map_in_slices, together


class OpenSearchStore(Store):
    def __init__(self, settings: Settings, *, upgrade: bool = True) -> None:
        """Without `upgrade`, an index of an older format is left to its workers, and only checked."""
        self._index = Index(settings, upgrade=upgrade)

    async def open(self) -> None:
        try:
            await self._index.open()
        except BaseException:
            await self.close()
            raise

    async def close(self) -> None:
        await self._index.close()

    async def has_knn(self) -> bool:
        """Whether every node has the k-NN plugin. Needs no `open`, but does need a `close`."""
        return await self._index.has_knn()

    async def check_reads(self) -> None:
        await self.scope(CATALOG).get("namespace", ["-"])

    async def check_writes(self) -> None:
        """Raises `Unavailable` unless the index can be read and written. Changes nothing."""
        await together(self._index.check_writes(), self.check_reads())

    async def expunge(self) -> None:
        """Clears what has been erased from the disk."""
        await self._index.expunge()

    def scope(self, name: str) -> Scope:
        return _OpenSearchScope(self._index, name)

    async def search_across(self, searches: Sequence[Mapping[str, Search]]) -> list[list[tuple[str, Hit]]]:
        routing = ",".join({scope for by_scope in searches for scope in by_scope})
        replies = await self._index.search(
            routing, [*map(queries.ranking, searches)], primary=False, pooled=True
        )
        return [*map(queries.scoped_hits, searches, replies)]

    async def tagged(self, tags: Sequence[str]) -> dict[str, dict[str, int]]:
        found: dict[str, dict[str, int]] = {}
        after = None
        while tags:
            [reply] = await self._index.search(None, [queries.tagged(tags, after)])
            scopes = reply["aggregations"]["scopes"]
            for bucket in scopes["buckets"]:
                counts = zip(tags, _counts(bucket), strict=True)
                found[bucket["key"]["scope"]] = {tag: count for tag, count in counts if count}
            if not (after := scopes.get("after_key")):
                break
        return found


class _OpenSearchScope(Scope):
    def __init__(self, index: Index, name: str) -> None:
        self._index = index
        self._name = name

    async def get(self, kind: Kind, ids: Sequence[str]) -> dict[str, Stored]:
        replies = await self._index.get([layout.address(self._name, kind, id) for id in ids])
        return {id: layout.stored(reply) for id, reply in zip(ids, replies, strict=True) if reply["found"]}

    async def write(self, writes: Sequence[Put | Remove]) -> list[Token | None]:
        for vectors in map(layout.new_vectors, writes):
            if vectors is not None:
                await self._index.hold_vectors(vectors.shape[1])
        actions = await map_in_slices(partial(layout.action, self._name), writes)
        replies = await self._index.write(self._name, actions)
        return [layout.token(reply) if reply else None for reply in replies]

    async def scan(self, where: Where, limit: int, *, descending: bool = False) -> list[Stored]:
        found: list[Stored] = []
        while (size := min(limit - len(found), queries.PAGE)) > 0:
            query = queries.page(self._name, where, size, descending=descending)
            hits = await self._page(query, found[-1].position if found else None)
            found += map(layout.stored, hits)
            if len(hits) < size:
                break
        return found

    async def count(self, wheres: Sequence[Where]) -> list[int]:
        if not wheres:
            return []
        [reply] = await self._index.search(self._name, [queries.counts(self._name, wheres)])
        return _counts(reply["aggregations"])

    async def search(self, searches: Sequence[Search]) -> list[list[Hit]]:
        # Hits are read again by id, so a replica that lags will do.
        rankings = [queries.ranking({self._name: search}) for search in searches]
        replies = await self._index.search(self._name, rankings, primary=False)
        return [queries.hits(search, reply) for search, reply in zip(searches, replies, strict=True)]

    async def sweep(self, where: Where) -> None:
        await self.refresh()
        while True:
            removed = await self._remove_visible(where)
            if removed:
                await self.refresh()
            if all(removed):
                return

    async def refresh(self) -> None:
        await self._index.refreshes.refresh(self._name)

    async def catch_up(self) -> None:
        await self._index.refreshes.catch_up(self._name)

    def expect_writes(self) -> None:
        self._index.refreshes.wrote(self._name)

    async def scrub(self) -> None:
        """Only a merge clears a segment, which holds other scopes' data too. `expunge` does it for all."""

    async def _remove_visible(self, where: Where) -> list[bool]:
        """For each page of matches, whether all went. One that was replaced meanwhile did not."""
        # Not `_delete_by_query`: on a large profile that one request would outlast any timeout.
        query = queries.page(self._name, where, queries.PAGE, bodies=False)
        pages, after = [], None
        while hits := await self._page(query, after):
            removals = [
                layout.removal({"_id": h["_id"], "routing": self._name}, layout.token(h)) for h in hits
            ]
            pages.append(all(await self._index.write(self._name, removals)))
            after = hits[-1]["sort"][0]
        return pages

    async def _page(self, query: Json, after: str | None) -> list[Json]:
        resumed = query if after is None else query | {"search_after": [after]}
        [reply] = await self._index.search(self._name, [resumed])
        hits: list[Json] = reply["hits"]["hits"]
        return hits


def _counts(aggregations: Json) -> list[int]:
    return [bucket["doc_count"] for bucket in aggregations["each"]["buckets"]]
