"""The real engine on a real store, with its background stages run by hand and every store call watched."""

import asyncio
import inspect
import itertools
import uuid
from contextlib import asynccontextmanager

from aiokafka.structs import ConsumerRecord

from backscroll.engine import Engine
from backscroll.lifecycle.recover import finish_interrupted_changes, pending_chunks, untagged_work
from backscroll.memories.markers import read_markers
from backscroll.model import clock, requests
from backscroll.model.ids import ProfileRef
from backscroll.pipeline.emit import emit_memories
from backscroll.pipeline.extract.chunks import extract_chunks
from backscroll.pipeline.window import WindowPolicy, close_due_windows
from backscroll.store import tags
from backscroll.store.interface import Where

WRITES = ("write", "sweep", "scrub", "publish")
DUE = [tags.DUE_WINDOW, tags.DUE_EXTRACT, tags.DUE_RECOVERY]
KINDS = ["message", "memory", "chain", "chunk", "marker", "resend"]
MOST_ROUNDS = 10


class Watched:
    """Passes every call on to a store, a scope or a feed, through `rig.around`."""

    def __init__(self, inner, rig):
        self._inner, self._rig = inner, rig

    def scope(self, name):
        return Watched(self._inner.scope(name), self._rig)

    def __getattr__(self, name):
        method = getattr(self._inner, name)
        if not inspect.iscoroutinefunction(method):
            return method
        return lambda *args, **options: self._rig.around(name, lambda: method(*args, **options))


class Feed:
    """The change feed, as compaction leaves it."""

    def __init__(self):
        self.latest = {}

    async def announce(self, ref, chunk_ids):
        """The stages are run by hand."""

    async def journal(self, ref, deletions, stamp):
        """The tests replay only what they sent."""

    async def publish(self, ref, changes):
        self.latest.setdefault(ref, {}).update(changes)


class Rig:
    def __init__(self):
        self.feed = Feed()
        self.watcher = None
        self._ms = itertools.count(clock.now_ms() - 3_600_000)

    async def around(self, name, call):
        return await (self.watcher(name, call) if self.watcher else call())

    def stamp(self):
        return clock.stamp(next(self._ms), 0)

    def catch_up_with_the_clock(self):
        """For stamps that come after a client's."""
        self._ms = itertools.count(clock.now_ms() + 1)

    def profile(self, namespace="default"):
        return Stepped(self, ProfileRef(namespace, f"p{uuid.uuid4().hex}"))


@asynccontextmanager
async def rigged(backend, **overrides):
    rig = Rig()
    store = Watched(backend.store(), rig)
    rig.engine = await Engine.open(backend.settings(**overrides), store, Watched(rig.feed, rig))
    try:
        yield rig
    finally:
        rig.watcher = None
        await rig.engine.close()


def with_rig(backend, trial):
    """Hypothesis is synchronous, so the engine gets a loop of its own."""
    with asyncio.Runner() as runner:
        opening = rigged(backend)
        rig = runner.run(opening.__aenter__())
        try:
            trial(runner.run, rig)
        finally:
            runner.run(opening.__aexit__(None, None, None))


def appended(partition, times):
    """A partition's records, with these times from its broker."""
    return [
        ConsumerRecord("messages", partition, offset, ms, 1, b"team", b"", None, 4, 0, ())
        for offset, ms in enumerate(times)
    ]


class Stepped:
    """One profile, with the log of its writes."""

    def __init__(self, rig, ref):
        self.rig, self.ref, self.log = rig, ref, []
        self.context = rig.engine.stages.profile(ref)

    def accept(self, op, stamp=None, **fields):
        self.log.append((requests.operation(op).parse(fields), stamp or self.rig.stamp()))
        return self.log[-1]

    async def apply(self, *writes):
        return (await self.rig.engine.write(self.ref, writes)).outcomes

    async def write(self, op, **fields):
        return (await self.apply(self.accept(op, **fields)))[0]

    async def say(self, *messages, session="s"):
        await self.write("ingest", messages=messages, session_id=session)
        await self.catch_up()

    async def window(self):
        modelled = self.rig.engine.services.extractor.modelled
        await close_due_windows(self.context, WindowPolicy(0, 0, modelled))

    async def extract(self):
        chunk_ids, _ = await pending_chunks(self.context)
        await extract_chunks(self.context, self.rig.engine.services.extractor, chunk_ids, emit_memories)

    async def catch_up(self):
        scope = self.context.records.scope
        for _ in range(MOST_ROUNDS):
            await scope.refresh()
            untagged = untagged_work(await read_markers(self.context))
            if not any(await scope.count([*untagged, *(Where(kind, [DUE]) for kind in KINDS)])):
                return
            await finish_interrupted_changes(self.context)
            await self.window()
            await self.extract()
        raise AssertionError("work stays pending")

    async def read(self, op, **fields):
        return await self.rig.engine.read(self.ref, requests.operation(op).parse(fields))

    async def memories(self):
        """Oldest first, once checked against the change feed."""
        listed = (await self.read("list", status="all", limit=1000)).memories
        published = {id: memory for id, memory in self.rig.feed.latest.get(self.ref, {}).items() if memory}
        assert published == {memory.id: memory for memory in listed}
        return listed[::-1]

    async def id_of(self, words):
        return next(memory.id for memory in await self.memories() if words in memory.content)

    async def outline(self):
        return sorted((m.content, m.status, len(m.sources)) for m in await self.memories())

    async def export(self):
        page = await self.read("export")
        assert page.cursor is None
        return page.records

    async def places_of(self, word):
        """Where the word is: in a kind of document, on the feed, or in an embedded store's file."""
        services = self.rig.engine.services
        texts = [("feed", str(self.rig.feed.latest.get(self.ref)))]
        for scope, kinds in ((self.context.records.scope, KINDS), (services.catalog.scope, ["profile"])):
            await scope.refresh()
            for kind in kinds:
                texts += [(kind, stored.body) for stored in await scope.scan(Where(kind), 10_000)]
        files = services.settings.home.rglob(f"{self.ref.scope}*")
        texts += [(path.suffix, path.read_text("latin-1")) for path in files]
        return [place for place, text in texts if word.lower() in text.lower()]
