"""One recall over several profiles."""

import pytest

from backscroll import InvalidInput
from tests.support.conversation import said

CHAT = [
    said("Ana", "Which port does staging use?", "2026-01-05T10:00Z", "1"),
    said("Bo", "Ana: 7443, since the move", "2026-01-05T10:01Z", "2", replyTo="1"),
    said("Ana", "Bo: thanks!", "2026-01-05T10:02Z", "3", threadId="1"),
    said("Ana", "My favourite editor is Vim.", "2026-01-06", "4"),
    said("Ana", "My favourite editor is Helix.", "2026-02-06", "5"),
    said("Bo", "We deploy on Tuesdays.", "2026-02-07", "6"),
]


async def test_an_empty_profile_beside_it_changes_nothing_in_a_recall(memory, team):
    await team.ingest(CHAT, "general")
    for question in (
        "Which port does staging use?",
        "What is Ana's favourite editor?",
        "When do we deploy?",
        "What happened on 6 February 2026?",
    ):
        for where in ({}, {"sessions": ["general"], "until": "2026-01-31"}):
            alone = await team.recall(question, **where)
            assert await memory.recall(question, profiles=["nobody", "team"], **where) == alone


async def test_profiles_that_use_the_same_ids_keep_their_own_evidence(memory):
    for name, port in (("red", 8080), ("blue", 9090)):
        await memory.profile(name).ingest([said("Ana", f"The staging port is {port}.", id="1")], "general")
    await memory.profile("unasked").remember("The staging port is 1111.")
    result = await memory.recall("What is the staging port?", profiles=["red", "blue", "red"])
    assert sorted((c.profile, c.content[-5:-1]) for c in result.candidates) == [
        ("blue", "9090"),
        ("red", "8080"),
    ]
    for candidate in result.candidates:
        own = memory.profile(candidate.profile)
        assert (await own.surrounding(candidate.sources[0].id))[0].content == candidate.content
    assert set(result.citations) <= {candidate.id for candidate in result.candidates}


async def test_a_word_is_as_rare_as_it_is_in_all_the_profiles_together(memory):
    others = [said("Bo", f"lunch order {n}", id=str(n)) for n in range(20)]
    await memory.profile("company").ingest(
        [*others, said("Bo", "the lunch order had a walnut in it somewhere")]
    )
    await memory.profile("user").ingest([said("Ana", "walnut allergy")])
    best = (await memory.recall("walnut", profiles=["company", "user"])).candidates[0]
    assert (best.profile, best.channels["message_text"]) == ("user", 1)


async def test_a_filter_holds_in_every_profile(memory):
    for name in ("red", "blue"):
        await memory.profile(name).remember("The staging port is 8080.", "general")
        await memory.profile(name).remember("The staging port is 9090.", "board")
    result = await memory.recall("What is the staging port?", profiles=["red", "blue"], sessions=["general"])
    assert "9090" not in result.model_dump_json()
    assert sorted((c.profile, c.status) for c in result.candidates) == [
        ("blue", "current"),
        ("red", "current"),
    ]


@pytest.mark.parametrize("profiles", [[], "team", [""], [str(number) for number in range(101)]])
async def test_a_bad_list_of_profiles_is_refused(client, profiles):
    with pytest.raises(InvalidInput, match="profiles"):
        await client.recall("Who?", profiles=profiles)


@pytest.mark.servers
async def test_profiles_on_different_shards_are_searched_together(opensearch_backend):
    names = [f"user-{number}" for number in range(5)]
    async with opensearch_backend.connect(opensearch_shards=3) as memory:
        for name in names:
            await memory.profile(name).remember(f"The staging port of {name} is 8080.")
        result = await memory.recall("What is the staging port?", profiles=names[1:])
    assert sorted(candidate.profile for candidate in result.candidates) == names[1:]
    assert all({"text", "vector"} <= candidate.channels.keys() for candidate in result.candidates)
