"""What each condition selects, and which filters are refused."""

import pytest

from backscroll import InvalidInput
from tests.support.conversation import all_memories, said

CHAT = [
    said("Ana", "The staging port is 8080.", "2026-01-05", "1", authorId="U1", metadata={"plan": "pro"}),
    said("Bo", "The office is in Porto.", "2026-01-06T23:59Z", "2", metadata={"team": ["red", "blue"]}),
    said("Cy", "My favourite editor is Vim.", "2026-01-07", "3", metadata={"plan": "free", "seats": 5}),
]
NOBODY = [f"channel-{number}" for number in range(4999)]
SELECTED = [
    ({"sessions": [*NOBODY, "general"]}, "123"),
    ({"sessions": NOBODY}, ""),
    ({"sessions": []}, ""),
    ({"authors": {"U1", "Cy"}}, "13"),
    ({"authors": []}, ""),
    ({"since": "2026-01-06"}, "23"),
    ({"until": "2026-01-06"}, "12"),
    ({"since": "2026-01-06", "until": "2026-01-06"}, "2"),
    ({"metadata": {"plan": ["pro", "free"]}}, "13"),
    ({"metadata": {"team": "blue"}}, "2"),
    ({"metadata": {"plan": "free", "seats": 5.0}}, "3"),
    ({"metadata": {"seats": "5"}}, ""),
    ({"metadata": {"plan": []}}, ""),
    ({"authors": ["Ana"], "since": "2026-01-06"}, ""),
]


def ids(sources):
    return "".join(sorted({source.external_id for source in sources}))


async def test_every_read_keeps_to_what_all_the_conditions_select(team):
    await team.ingest(CHAT, "general")
    for where, expected in SELECTED:
        found = (await team.recall("port, office and editor", **where)).candidates
        assert ids(source for candidate in found for source in candidate.sources) == expected
        assert ids(s for memory in await all_memories(team, **where) for s in memory.sources) == expected
        assert ids((await team.messages(**where)).messages) == expected
        summary = await team.summary(**where)
        assert all(m["content"] not in summary for m in CHAT if m["externalId"] not in expected)


async def test_a_narrow_filter_finds_what_a_crowd_would_hide(team):
    crowd = [said("Bo", f"Staging port {n}? Which staging port", id=str(n)) for n in range(260)]
    await team.ingest(crowd, "general")
    await team.ingest(
        [said("Ana", "We ended up on 7443 for that port", "2026-03-01", "x", metadata={"a": 1})], "ops"
    )
    for where in (
        {"sessions": ["ops"]},
        {"sessions": ["ops", *NOBODY]},
        {"authors": ["Ana"]},
        {"since": "2026-02-01"},
        {"metadata": {"a": 1}},
    ):
        assert (
            ids(c.sources[0] for c in (await team.recall("Which staging port?", **where)).candidates) == "x"
        )


async def test_a_memory_is_selected_by_any_of_its_statements(team):
    for day in range(1, 24):
        author = "Cy" if day == 2 else "Ana"
        await team.remember("The office is in Porto.", author=author, timestamp=f"2026-01-{day:02}")
    for where in ({"authors": ["Cy"]}, {"since": "2026-01-02", "until": "2026-01-02"}):
        [listed] = await all_memories(team, **where)
        [found] = (await team.recall("Where is the office?", **where)).candidates
        assert [source.author for source in (*listed.sources, *found.sources)] == ["Cy", "Cy"]


async def test_messages_come_in_pages_oldest_first_without_what_was_taken_out(team):
    await team.ingest(
        [said("Ana", f"step {n}", f"2026-01-{n:02}", str(n)) for n in range(7, 0, -1)], "general"
    )
    await team.remember("Not a message.")
    await team.delete_message("general", "2")
    first = await team.messages(limit=2)
    await team.forget_message((await team.surrounding(first.messages[1].id, around=1))[-1].id)
    second = await team.messages(limit=3, cursor=first.cursor)
    assert (ids(first.messages), ids(second.messages), second.cursor) == ("13", "567", None)


@pytest.mark.parametrize(
    ("where", "named"),
    [
        ({"channels": ["general"]}, "channels"),
        ({"sessions": "general"}, "sessions"),
        ({"sessions": [None]}, "sessions"),
        ({"sessions": [*NOBODY, "a", "b"]}, 'sessions" is over the limit of 5,000'),
        ({"authors": [["Ana"]]}, "authors"),
        ({"since": "soon"}, "since"),
        ({"until": ""}, "until"),
        ({"since": "2026-02-01", "until": "2026-01-31"}, '"since" after "until"'),
        ({"metadata": ["plan"]}, "metadata"),
        ({"metadata": {"plan": None}}, "metadata.plan"),
        ({"metadata": {"seats": {"gt": 1}}}, "metadata.seats"),
        ({"metadata": dict.fromkeys("abcdefghijklmnopq", 1)}, "16 keys"),
    ],
)
async def test_a_bad_filter_is_refused_by_name(client, where, named):
    team = client.profile("team")
    for read in (team.list, team.messages, team.summary, lambda **where: team.recall("Who?", **where)):
        with pytest.raises(InvalidInput, match=named):
            await read(**where)
