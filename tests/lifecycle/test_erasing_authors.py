"""Erasing a person, in a profile and in a namespace."""

import pytest

from backscroll import InvalidInput
from infra.harness.waiting import eventually
from tests.lifecycle.sample import exported
from tests.lifecycle.stepping import Stepped, rigged
from tests.lifecycle.test_interruptions import survives
from tests.lifecycle.test_migration import TEAM, fill_with_version_1
from tests.support.conversation import contents, said

OSLO, VESPA, PORTO = "I live in Oslo.", "I own a red Vespa.", "I live in Porto."
CHAT = [
    said("Ana", OSLO, "2026-01-01", "1", authorId="U1"),
    said("Ana Silva", VESPA, "2026-01-02", authorId="U1"),
    said("Ana", PORTO, "2026-01-03", "3", authorId="U2"),
]
UNSEEN = said("Ana", "I like chess.", "2026-01-04", "4", authorId="U1")


async def texts(profile):
    return [message.content for message in (await profile.messages()).messages]


async def test_a_person_is_erased_from_every_profile_of_one_namespace(backend):
    async with backend.connect() as memory, backend.connect("other") as other:
        profiles = [memory.profile("a"), memory.profile("b"), other.profile("a")]
        for profile in profiles:
            await profile.ingest(CHAT, "general")
        await profiles[0].remember("Always tag before deploying.", author_id="U1")
        assert await memory.delete_author(author_id="U1") == 5
        assert await memory.delete_author(author_id="U1") == 0
        assert [await contents(profile, "all") for profile in profiles[:2]] == [[PORTO], [PORTO]]
        assert await texts(profiles[2]) == [OSLO, VESPA, PORTO]
        assert (await memory.profile("new").ingest([UNSEEN], "general", backfill=True)).accepted == 0


async def test_what_was_erased_stays_so_and_only_later_messages_are_stored(client):
    team, copy = client.profile("team"), client.profile("copy")
    await team.ingest(CHAT, "general")
    older = await exported(team)
    assert await team.delete_author(author_id="U1") == 2
    await copy.restore(await exported(team))
    for profile in (team, copy):
        assert (await profile.ingest(CHAT, "general")).accepted == 0
        assert (await profile.ingest([UNSEEN], "general", backfill=True)).accepted == 0
        await profile.edit_message("general", "1", "I live in Bergen.")
        await profile.restore(older)
        assert await contents(profile, "all") == [PORTO]
        assert (await profile.ingest([UNSEEN], "general")).accepted == 1
    await team.delete_session("general")
    await team.restore(older)
    assert await texts(team) == [PORTO]


async def test_a_name_erases_everybody_who_has_exactly_that_name(client):
    team = client.profile("team")
    await team.ingest(CHAT, "general")
    assert await team.delete_author(author="U1") == 0
    assert await team.delete_author(author="Ana") == 2
    assert await texts(team) == [VESPA]
    for wrong in ({}, {"author": ""}, {"author": "Ana", "author_id": "U1"}):
        with pytest.raises(InvalidInput, match=r"authorId.*author"):
            await team.delete_author(**wrong)


async def test_an_erasure_covers_a_message_on_its_way_and_the_edit_that_overtook_it(sqlite_rig):
    profile = sqlite_rig.profile()
    slow = profile.accept("ingest", messages=CHAT, session_id="s")
    await profile.write("edit", session_id="s", external_id="1", content="I live in Zanzibar.")
    await profile.write("deleteAuthorInNamespace", author_id="U1")
    await profile.apply(slow)
    await profile.catch_up()
    assert await profile.outline() == [(PORTO, "current", 1)]
    assert await profile.places_of("Zanzibar") == await profile.places_of("Vespa") == []


async def test_an_embedded_store_finishes_a_namespaces_erasure_when_it_is_next_opened(sqlite_backend):
    async with rigged(sqlite_backend) as rig:
        first, second = rig.profile(), rig.profile()
        for profile in (first, second):
            await profile.say(*CHAT)
        write = first.accept("deleteAuthorInNamespace", author_id="U1")
        assert not await survives(first, write, 1)

        async def erased():
            return not await first.places_of("Vespa") + await second.places_of("Vespa")

        rig.feed.latest.clear()
        async with sqlite_backend.connect():
            await eventually(erased)
        assert (await (await first.apply(write))[0].result()).count == 4


async def test_a_person_is_erased_from_a_store_of_version_1(backend):
    async with rigged(fill_with_version_1(backend)) as rig:
        rig.catch_up_with_the_clock()
        team = Stepped(rig, TEAM)
        assert (await (await team.write("deleteAuthorInNamespace", author_id="U2")).result()).count == 1
        assert await team.places_of("gateway") == []
