"""A store whose searches lag behind its writes, as OpenSearch's do, with no server.

It is two SQLite stores. `get` and `write` use the first. Scans, counts and searches use the second, which
is given the same writes at each refresh. The same writes in the same order get the same tokens.
"""

import asyncio
import copy
import math
import time
from collections import defaultdict
from dataclasses import dataclass, field

from backscroll.store.interface import Scope, Store
from backscroll.store.sqlite import SqliteStore


@dataclass
class Unrefreshed:
    """The writes to one scope that searches do not show yet."""

    writes: list = field(default_factory=list)
    tokens: list = field(default_factory=list)
    since: float = math.inf
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class LaggingIndex:
    """What its clients share. With no `refresh_seconds`, it refreshes only when asked: the worst case."""

    def __init__(self, home, searchable_home, refresh_seconds=math.inf):
        self.home, self.searchable_home = home, searchable_home
        self.refresh_seconds = refresh_seconds
        self.unrefreshed = defaultdict(Unrefreshed)

    def connect(self):
        return LaggingStore(self)


class LaggingStore(Store):
    def __init__(self, index):
        self.index = index
        self.live, self.searchable = SqliteStore(index.home), SqliteStore(index.searchable_home)
        # The scopes for which `catch_up` has something to do.
        self.written = set()

    async def open(self):
        await self.live.open()
        await self.searchable.open()

    async def close(self):
        await self.live.close()
        await self.searchable.close()

    def scope(self, name):
        return LaggingScope(self, name)

    async def search_across(self, searches):
        for name in {name for by_scope in searches for name in by_scope}:
            await self.scope(name).refresh_if_due()
        return await self.searchable.search_across(searches)

    async def tagged(self, tags):
        for name in list(self.index.unrefreshed):
            await self.scope(name).refresh_if_due()
        return await self.searchable.tagged(tags)


class LaggingScope(Scope):
    def __init__(self, store, name):
        self._store, self._name = store, name
        self._live, self._searchable = store.live.scope(name), store.searchable.scope(name)
        self._unrefreshed = store.index.unrefreshed[name]

    async def get(self, kind, ids):
        return await self._live.get(kind, ids)

    async def write(self, writes):
        async with self._unrefreshed.lock:
            tokens = await self._live.write(writes)
            self._unrefreshed.writes += copy.deepcopy(writes)
            self._unrefreshed.tokens += tokens
            self._unrefreshed.since = min(self._unrefreshed.since, time.monotonic())
        self.expect_writes()
        return tokens

    async def scan(self, where, limit, *, descending=False):
        await self.refresh_if_due()
        return await self._searchable.scan(where, limit, descending=descending)

    async def count(self, wheres):
        await self.refresh_if_due()
        return await self._searchable.count(wheres)

    async def search(self, searches):
        await self.refresh_if_due()
        return await self._searchable.search(searches)

    async def sweep(self, where):
        async with self._unrefreshed.lock:
            await self._replay()
            await self._live.sweep(where)
            await self._searchable.sweep(where)

    async def refresh(self):
        async with self._unrefreshed.lock:
            await self._replay()

    async def refresh_if_due(self):
        if time.monotonic() - self._unrefreshed.since >= self._store.index.refresh_seconds:
            await self.refresh()

    async def catch_up(self):
        if self._name in self._store.written:
            await self.refresh()

    def expect_writes(self):
        self._store.written.add(self._name)

    async def scrub(self):
        await self._live.scrub()

    async def _replay(self):
        behind = self._unrefreshed
        self._store.written.discard(self._name)
        assert await self._searchable.write(behind.writes) == behind.tokens
        behind.writes, behind.tokens, behind.since = [], [], math.inf
