"""Every change, stopped after each of its writes, and overtaken by a second writer before each."""

import itertools
from contextlib import suppress
from datetime import UTC, datetime

import pytest

from backscroll import Unavailable
from backscroll.lifecycle.recover import pending_vectors
from backscroll.memories import pages
from backscroll.store.interface import Where
from tests.lifecycle.stepping import DUE, KINDS, WRITES, rigged
from tests.support.conversation import said

VIM, ZEBRA = "My favourite editor is Vim.", "My favourite editor is Zebrawrite."
NANO = "My favourite editor is Nano."
OFFICE = "The office is in Porto."
HIKING, RESTATED = "I like hiking.", "I really like hiking."
REST = [(HIKING, "current", 1), (RESTATED, "current", 1)]
MERGED = [(HIKING, "current", 2)]
REPLACED = [(VIM, "superseded", 1), (ZEBRA, "current", 1)]


@pytest.fixture(params=["sqlite", "lagging", "lagging-paged"])
async def rig(request):
    """The two extremes of what OpenSearch may do: show each write at once, or none until asked."""
    store, _, paged = request.param.partition("-")
    if paged:
        request.getfixturevalue("tiny_pages")
    async with rigged(request.getfixturevalue(f"{store}_backend")) as opened:
        yield opened


async def prepared(rig, *, extracted=True):
    profile = rig.profile()
    first = [said("Ana", VIM, "2026-01-01", "1"), said("Ana", HIKING, "2026-01-02", "2")]
    later = [said("Ana", ZEBRA, "2026-02-01", "3"), said("Ana", RESTATED, "2026-02-02", "4", sessionId="s")]
    await profile.write("ingest", messages=first, session_id="s")
    await profile.write("ingest", messages=later, session_id="later")
    if extracted:
        await profile.catch_up()
    return profile


async def accepted(profile, name):
    if name in ("forget", "delete"):
        return profile.accept(name, id=await profile.id_of("Zebrawrite"))
    if name == "restore":
        records = await profile.export()
        await profile.write("deleteProfile")
        return profile.accept(name, records=records)
    if name.startswith("deleteAuthor"):
        await profile.write("ingest", messages=[said("Bo", OFFICE)], session_id="s")
        return profile.accept(name, author="Ana")
    if name == "configure":
        return profile.accept(
            name, retention_days=(datetime.now(UTC) - datetime(2026, 2, 1, tzinfo=UTC)).days
        )
    fields = {
        "edit": {"session_id": "later", "external_id": "3", "content": NANO},
        "deleteMessage": {"session_id": "later", "external_id": "3"},
        "deleteSession": {"session_id": "later"},
        "ingest": {"messages": [said("Ana", ZEBRA, "2026-03-01", "5")], "session_id": "later"},
    }
    return profile.accept(name, **fields.get(name, {}))


OUTCOMES = {
    "ingest": [*REST, (VIM, "superseded", 1), (ZEBRA, "current", 2)],
    "edit": [*REST, (NANO, "current", 1), (VIM, "superseded", 1)],
    "forget": [*REST, (VIM, "superseded", 1), (ZEBRA, "forgotten", 1)],
    "delete": [*REST, (VIM, "current", 1)],
    "deleteMessage": [*REST, (VIM, "current", 1)],
    "deleteSession": [*REST, (VIM, "current", 1)],
    "deleteProfile": [],
    "deleteAuthor": [(OFFICE, "current", 1)],
    "deleteAuthorInNamespace": [(OFFICE, "current", 1)],
    "configure": [(RESTATED, "current", 1)],
    "consolidate": [*MERGED, *REPLACED],
    "restore": [*REST, *REPLACED],
}


async def assert_outcome(profile, outline):
    await profile.catch_up()
    assert await profile.outline() == sorted(outline)
    if not any(content == ZEBRA for content, *_ in outline):
        assert await profile.places_of("Zebrawrit") == []
    assert await profile.places_of(profile.ref.name) == (["profile"] if outline else [])


async def searchable(profile, *tags):
    """How many documents of each kind a search finds now, with no refresh."""
    scope = profile.rig.engine.services.store.scope(profile.ref.scope)
    counts = await scope.count([Where(kind, tags) for kind in KINDS])
    return {kind: count for kind, count in zip(KINDS, counts, strict=True) if count}


@pytest.mark.parametrize("name", ["deleteMessage", "deleteSession", "deleteProfile"])
async def test_an_erasure_finds_the_latest_writes_and_has_left_searches_when_it_returns(rig, name):
    profile = await prepared(rig, extracted=False)
    await profile.window()
    await profile.extract()
    await profile.apply(await accepted(profile, name))

    assert await searchable(profile, DUE) == {}
    assert (await searchable(profile)).get("memory", 0) == len(OUTCOMES[name])


@pytest.mark.parametrize("earlier", ["forget", "delete", "deleteSession", "deleteAuthor"])
async def test_a_deleted_profile_keeps_only_its_own_marker(rig, earlier):
    profile = await prepared(rig)
    await profile.apply(await accepted(profile, earlier))
    await profile.write("deleteProfile")
    assert await searchable(profile) == {"marker": 1}


def crash_after(count):
    """The write lands, but its writer never hears of that, or of anything else."""
    left = count

    async def watch(name, call):
        nonlocal left
        if left:
            result = await call()
            left -= left > 0 and name in WRITES and (result is None or any(result))
        if not left:
            raise Unavailable("the store has gone")
        return result

    return watch


async def survives(profile, write, count):
    profile.rig.watcher = crash_after(count)
    try:
        await profile.apply(write)
        await profile.catch_up()
    except Unavailable:
        return False
    finally:
        profile.rig.watcher = None
    return True


@pytest.mark.slow
@pytest.mark.parametrize("name", OUTCOMES)
async def test_a_change_that_stops_after_any_write_is_finished(rig, name):
    for count in itertools.count(1):
        profile = await prepared(rig)
        write = await accepted(profile, name)
        survived = await survives(profile, write, count)
        # The first write of a deletion by id only notes it, and a restore is many changes.
        if name == "restore" or (name, count) == ("delete", 1):
            await profile.apply(write)
        await assert_outcome(profile, OUTCOMES[name])
        await profile.apply(write)
        await assert_outcome(profile, OUTCOMES[name])
        if survived:
            assert count > 2
            return


def overtake(rig, step, other):
    steps = itertools.count(1)

    async def watch(name, call):
        if name in WRITES and next(steps) == step:
            rig.watcher = None
            await other()
        return await call()

    rig.watcher = watch


@pytest.mark.parametrize(("name", "word"), [("deleteSession", "Zebrawrit"), ("deleteProfile", "favourite")])
async def test_what_a_writer_stores_behind_a_deletion_is_erased_though_it_dies(rig, name, word):
    if name == "deleteSession" and pages.PAGE_STATEMENTS == 1:
        pytest.xfail("a page that no head names stays while its profile does: see the design's limits")
    left_behind = set()
    for step in itertools.count(1):
        profile = await prepared(rig, extracted=False)
        await profile.window()
        deletion = await accepted(profile, name)
        steps = itertools.count(1)

        async def delete_then_die(kind, call, profile=profile, deletion=deletion, steps=steps, step=step):
            if kind != "write" or next(steps) < step:
                return await call()
            rig.watcher = None
            await profile.apply(deletion)
            rig.watcher = crash_after(0)
            await call()
            raise Unavailable("the writer has died")

        rig.watcher = delete_then_die
        with suppress(Unavailable):
            await profile.extract()
        if rig.watcher is delete_then_die:
            assert {"chain", "memory"} <= left_behind
            return
        rig.watcher = None
        left_behind.update(await profile.places_of(word))

        await rig.engine.stages.clear_deleted_profiles()
        if name == "deleteSession":
            await pending_vectors(profile.context)
            await profile.catch_up()
        assert await profile.places_of(word) == []


RACES = [
    (None, "deleteMessage", OUTCOMES["deleteMessage"]),
    (None, "edit", OUTCOMES["edit"]),
    (None, "deleteSession", OUTCOMES["deleteSession"]),
    (None, "deleteProfile", []),
    (None, "deleteAuthor", OUTCOMES["deleteAuthor"]),
    (None, "configure", OUTCOMES["configure"]),
    ("ingest", "deleteAuthor", OUTCOMES["deleteAuthor"]),
    ("ingest", "deleteAuthorInNamespace", OUTCOMES["deleteAuthor"]),
    ("ingest", "deleteSession", OUTCOMES["deleteSession"]),
    ("ingest", "deleteProfile", []),
    ("ingest", "forget", [*REST, (VIM, "superseded", 1), (ZEBRA, "forgotten", 2)]),
    ("edit", "deleteMessage", OUTCOMES["deleteMessage"]),
    ("forget", "deleteMessage", OUTCOMES["deleteMessage"]),
    ("consolidate", "deleteProfile", []),
    ("restore", "deleteSession", OUTCOMES["deleteSession"]),
    ("deleteProfile", "ingest", [(ZEBRA, "current", 1)]),
]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("slow", "quick", "outline"), RACES, ids=[f"{s or 'extract'}-{q}" for s, q, _ in RACES]
)
async def test_a_writer_that_is_overtaken_at_any_step_loses_and_revives_nothing(rig, slow, quick, outline):
    for step in itertools.count(1):
        profile = await prepared(rig, extracted=slow is not None)
        writes = [await accepted(profile, slow)] if slow else []
        later = await accepted(profile, quick)

        async def other(profile=profile, later=later):
            await profile.apply(later)
            await profile.catch_up()

        overtake(rig, step, other)
        await profile.apply(*writes)
        await profile.catch_up()
        if rig.watcher:
            assert step > 2
            return
        await assert_outcome(profile, outline)
