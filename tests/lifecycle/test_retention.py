"""What was said longer ago than `retention_days` leaves every result, and then the store."""

from datetime import UTC, datetime, timedelta

import pytest

from backscroll import InvalidInput, NotFound
from backscroll.model.ids import ProfileRef
from infra.harness.waiting import eventually
from tests.lifecycle.sample import exported
from tests.lifecycle.stepping import WRITES, Stepped, rigged
from tests.support.conversation import contents, said

OLD, NEW = "My favourite editor is Zebrawrite.", "My favourite editor is Helix."
OFFICE, VESPA = "The office is in Porto.", "I own a red Vespa."


def ago(days, seconds=0):
    return (datetime.now(UTC) - timedelta(days, seconds)).isoformat()


CHAT = [
    said("Ana", OLD, ago(100), "1"),
    said("Bo", VESPA, ago(99)),
    said("Bo", OFFICE, ago(98), "3"),
    said("Ana", NEW, ago(10), "4"),
    said("Bo", OFFICE, ago(9), "5"),
]
KEPT = [NEW, OFFICE]


async def test_what_is_past_retention_leaves_every_result_before_it_is_erased(rig):
    profile = rig.profile()
    await profile.say(*CHAT)
    old, new = await profile.id_of("Zebrawrite"), await profile.id_of("Helix")
    message = (await profile.read("get", id=new)).sources[0].id
    await profile.write("configure", retention_days=30)

    async def results():
        for op in ("get", "history"):
            with pytest.raises(NotFound):
                await profile.read(op, id=old)
        shown = [
            await profile.read("list", status="all"),
            await profile.read("list", where={"since": ago(200), "authors": ["Ana", "Bo"]}),
            await profile.read("history", id=new),
            await profile.read("summary"),
            await profile.read("previewDeletion", memory_id=new),
            await profile.read("messages"),
            await profile.read("context", id=message, around=5),
        ]
        others = [
            await profile.read("recall", query="Who has a Vespa, or likes Zebrawrite?"),
            await profile.export(),
        ]
        for result in (*shown, *others):
            assert not any(word in str(result) for word in ("Zebrawrite", "Vespa", CHAT[2]["timestamp"][:10]))
        assert (await profile.read("status")).messages == 2
        return shown

    hidden = await results()
    assert await profile.places_of("Zebrawrite")
    await profile.catch_up()
    assert await results() == hidden
    assert await profile.outline() == [(NEW, "current", 1), (OFFICE, "current", 1)]
    assert await profile.places_of("Zebrawrit") == await profile.places_of("Vespa") == []


async def test_it_stays_out_of_results_at_every_step_of_its_erasure(sqlite_rig):
    profile = sqlite_rig.profile()
    await profile.say(*CHAT)
    await profile.write("configure", retention_days=30)
    seen = []

    async def look(name, call):
        if name in WRITES:
            sqlite_rig.watcher = None
            seen.append([memory.content for memory in (await profile.read("list", status="all")).memories])
            sqlite_rig.watcher = look
        return await call()

    sqlite_rig.watcher = look
    await profile.catch_up()
    assert len(seen) > 2
    assert all(sorted(listed) == KEPT for listed in seen)


async def test_nothing_brings_it_back_even_once_retention_is_longer(client):
    team = client.profile("team")
    await team.ingest(CHAT, "general")
    older = await exported(team)
    await team.configure(retention_days=30)
    for days in (30, 365, None):
        assert (await team.configure(retention_days=days)).retention_days == days
        await team.flush()
        restamped = {**CHAT[0], "timestamp": ago(1)}
        assert (await team.ingest([*CHAT, restamped], "general")).accepted == 0
        await team.edit_message("general", "1", "My favourite editor is Zebrawrite 2.")
        await team.restore(older)
        assert await contents(team, "all") == KEPT
    assert (await team.ingest([said("Bo", VESPA, ago(1))], "general")).accepted == 1


async def test_a_profile_follows_its_namespace_unless_it_has_a_setting_of_its_own(client):
    team, archive = client.profile("team"), client.profile("archive")
    await team.ingest(CHAT, "general")
    assert (await client.configure(retention_days=30)).retention_days == 30
    await archive.configure(retention_days=3650)
    await archive.ingest(CHAT, "general")
    assert [(await target.configure()).retention_days for target in (client, team, archive)] == [30, 30, 3650]
    assert await contents(team, "all") == KEPT
    assert OLD in await contents(archive, "all")
    found = await client.recall("Who owns a Vespa?", profiles=["archive", "team"])
    assert {c.profile for c in found.candidates if "Vespa" in c.content} == {"archive"}

    assert (await archive.configure(retention_days=None)).retention_days == 30
    await client.configure(retention_days=None)
    assert await contents(archive, "all") == KEPT
    await client.delete_profile("team")
    assert (await team.ingest(CHAT, "general")).accepted == len(CHAT)


async def test_a_profile_that_nobody_uses_is_erased_as_its_messages_expire(sqlite_backend):
    async with rigged(sqlite_backend) as rig:
        rig.catch_up_with_the_clock()
        quiet = Stepped(rig, ProfileRef("default", "quiet"))
        await quiet.say(said("Ana", OLD, ago(30, -3), "1"))
        await quiet.write("configureNamespace", retention_days=30)
        rig.feed.latest.clear()

        async def erased():
            return not await quiet.places_of("Zebrawrit")

        async with sqlite_backend.connect():
            await eventually(erased)


@pytest.mark.parametrize("days", [0, -1, 1.5, True, "30", 10**6])
async def test_a_retention_that_is_not_a_number_of_days_is_refused(client, days):
    with pytest.raises(InvalidInput, match=r'"retention_?[dD]ays" must be a whole number'):
        await client.configure(retention_days=days)
