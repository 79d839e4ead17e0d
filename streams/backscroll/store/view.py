"""A scope that only reads, and shows another's documents in its own way."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NoReturn

from backscroll.store.interface import Hit, Kind, Put, Remove, Scope, Search, Stored, Where

_DEEPER = 4
_DEEPEST = 500


class View(Scope):
    """As it stands, it shows everything. A search has two steps, so that many views can share the first."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def narrowed(self, where: Where) -> Where:
        """What to ask the store for, so that nothing that the view shows is missed."""
        return where

    async def found(self, searches: Sequence[Search]) -> list[list[Hit]]:
        return await self._scope.search([replace(s, where=self.narrowed(s.where)) for s in searches])

    async def checked(self, searches: Sequence[Search], found: Sequence[list[Hit]]) -> list[list[Hit]]:
        """The store's hits, as the view shows them."""
        return list(found)

    async def search(self, searches: Sequence[Search]) -> list[list[Hit]]:
        found = await self.found(searches)
        kept = await self.checked(searches, found)
        # Where most hits failed the check, they may have crowded out some that would pass.
        crowded = [
            i for i, s in enumerate(searches) if 2 * len(kept[i]) < len(found[i]) == s.limit < _DEEPEST
        ]
        if crowded:
            deeper = [replace(searches[i], limit=_DEEPER * searches[i].limit) for i in crowded]
            for i, hits in zip(crowded, await self.search(deeper), strict=True):
                kept[i] = hits[: searches[i].limit]
        return kept

    async def get(self, kind: Kind, ids: Sequence[str]) -> dict[str, Stored]:
        return await self._scope.get(kind, ids)

    async def scan(self, where: Where, limit: int, *, descending: bool = False) -> list[Stored]:
        return await self._scope.scan(where, limit, descending=descending)

    async def count(self, wheres: Sequence[Where]) -> list[int]:
        return await self._scope.count(wheres)

    async def refresh(self) -> None:
        await self._scope.refresh()

    async def catch_up(self) -> None:
        await self._scope.catch_up()

    def expect_writes(self) -> None:
        self._scope.expect_writes()

    async def write(self, writes: Sequence[Put | Remove]) -> NoReturn:
        raise TypeError("a view only reads")

    async def sweep(self, where: Where) -> NoReturn:
        raise TypeError("a view only reads")

    async def scrub(self) -> NoReturn:
        raise TypeError("a view only reads")
