"""A chain in pages gives the memories that it would as one document, and is cheap to add to."""

import itertools
import random
from datetime import UTC, datetime, timedelta

import pytest

from backscroll.memories import pages, versions
from backscroll.memories.chain_store import read_chains
from backscroll.memories.versions import derive, to_memory
from backscroll.store.records import ChainRecord, MemoryRecord
from tests.lifecycle.stepping import rigged
from tests.lifecycle.test_interruptions import overtake
from tests.support.conversation import said

START = datetime(2026, 1, 1, tzinfo=UTC)


def report(minute, port):
    moment = (START + timedelta(minutes=minute)).isoformat()
    return said("Bot", f"The gateway listens on port {port}.", moment, str(minute))


async def assert_follows_from_its_statements(profile):
    """The stored and the published memories, against those of all the statements taken at once."""
    records = profile.context.records
    listed = await profile.memories()
    stored = await records.scan(MemoryRecord, limit=1000)
    documents = await records.scan(ChainRecord, limit=1000)
    heads = [document for document in documents if not document.page_of]
    chains = (await read_chains(records, (head.id for head in heads))).values()
    derived = [memory for chain in chains for memory in derive(chain)]
    assert (stored, listed) == (
        [memory.replace(token=kept.token) for memory, kept in zip(derived, stored, strict=True)],
        list(map(to_memory, derived)),
    )
    assert {d.id for d in documents if d.page_of} == {page.id for head in heads for page in head.pages}
    return sum(len(chain.statements) for chain in chains)


@pytest.mark.parametrize("seed", range(3))
async def test_pages_change_no_memory_whatever_the_order_and_the_corrections(sqlite_rig, monkeypatch, seed):
    monkeypatch.setattr(pages, "PAGE_STATEMENTS", 2)
    for module in (pages, versions):
        monkeypatch.setattr(module, "INLINE_SOURCES", 4)
    chance, profile = random.Random(seed), sqlite_rig.profile()
    values = 3 if seed % 2 else 1000
    lengths = (chance.choice([1, 1, 2, 15]) for _ in itertools.count())
    ports = itertools.chain.from_iterable([8000 + chance.randrange(values)] * length for length in lengths)
    reports = [report(minute, port) for minute, port in zip(range(60), ports, strict=False)]
    lateness = (0, 12, 1000)[seed % 3]
    reports.sort(key=lambda message: int(message["externalId"]) + chance.uniform(0, lateness))
    while reports:
        count = chance.randint(1, 3)
        await profile.say(*reports[:count], session=chance.choice("aaaaaab") + chance.choice("aaaaaab"))
        del reports[:count]
        await assert_follows_from_its_statements(profile)
        if chance.random() < 0.15:
            memory = chance.choice(await profile.memories())
            await profile.write(chance.choice(["forget", "delete"]), id=memory.id)
            await assert_follows_from_its_statements(profile)


async def test_two_writers_of_a_long_chain_lose_nothing_and_leave_no_page(lagging_backend, tiny_pages):
    async with rigged(lagging_backend) as rig:
        for step in itertools.count(1):
            profile = rig.profile()
            await profile.say(*(report(minute, 8000 + minute // 8) for minute in range(0, 24, 2)))
            await profile.write("ingest", messages=[report(21, 8001), report(30, 9000)], session_id="s")
            overtake(rig, step, lambda profile=profile: profile.say(report(3, 7000), report(31, 8000)))
            await profile.catch_up()
            if rig.watcher:
                return
            assert await assert_follows_from_its_statements(profile) == 16


@pytest.mark.parametrize("port_at", [lambda _: 8000, lambda n: 8000 + n, lambda n: 8000 + n % 2])
async def test_one_more_statement_reads_no_more_of_a_longer_chain(sqlite_rig, monkeypatch, port_at):
    monkeypatch.setattr(pages, "PAGE_STATEMENTS", 8)
    documents = []

    async def count_reads(name, call):
        result = await call()
        documents[-1] += len(result) if name in ("get", "scan") else 0
        return result

    for length in (80, 400):
        profile = sqlite_rig.profile()
        await profile.say(*(report(minute, port_at(minute)) for minute in range(length)))
        documents.append(0)
        sqlite_rig.watcher = count_reads
        await profile.say(report(length, port_at(length)))
        sqlite_rig.watcher = None
        assert await assert_follows_from_its_statements(profile) == length + 1
    assert documents[1] <= documents[0] + 2


async def test_a_long_chain_is_read_exported_and_erased_like_a_short_one(rig, tiny_pages):
    profile = rig.profile()
    await profile.say(*(report(minute, 61000 + minute) for minute in range(6)))
    memories = await profile.memories()
    summary = (await profile.read("summary")).summary
    assert "61005" in summary
    assert "61002" not in summary
    for where in (None, {"sessions": ["s"]}, {"authors": ["Bot"]}):
        seal = where and {"sessions": ["s"]}
        recalled = await profile.read("recall", query="gateway port", where=where)
        assert [c.content for c in recalled.candidates if c.status == "current"] == [memories[-1].content]
        assert (await profile.read("history", id=memories[0].id, where=seal)).memories == memories
        assert (await profile.read("summary", where=where)).summary == summary

    copy = rig.profile()
    await copy.write("restore", records=await profile.export())
    assert [(m.id, m.status) for m in await copy.memories()] == [(m.id, m.status) for m in memories]

    await profile.write("deleteMessage", session_id="s", external_id="2")
    assert await profile.places_of("port 61002") == []
    assert await assert_follows_from_its_statements(profile) == 5


async def test_a_long_chain_in_one_document_is_cut_at_its_next_statement(sqlite_rig, monkeypatch):
    profile = sqlite_rig.profile()
    await profile.say(*(report(minute, 8000 + minute % 3) for minute in range(12)))
    ids = [memory.id for memory in await profile.memories()]
    monkeypatch.setattr(pages, "PAGE_STATEMENTS", 2)
    await profile.say(report(12, 9000))
    assert [memory.id for memory in await profile.memories()][:-1] == ids
    assert len(await profile.context.records.scan(ChainRecord)) > 2
