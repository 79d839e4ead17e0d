"""Recall in a channel where conversations interleave."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backscroll.language.addressing import MOST_ADDRESSEES, addressees, call_name
from tests.support.conversation import said

QUESTION = "how do I mount an ISO image with a graphical tool"
ASKED = "Which graphical tool mounts ISO images?"
SUBJECTS = ["printer", "kernel", "wifi card", "sound driver", "touchpad", "boot menu", "webcam"]


def channel(*lines):
    """Each line is an author, a text and perhaps more fields. Other people talk between them."""
    messages = []
    for id, (author, text, *fields) in enumerate(lines):
        messages.append({"author": author, "content": text, "externalId": str(id), **dict(*fields)})
        for subject in SUBJECTS:
            n = len(messages)
            messages.append({"author": f"guest{n}", "content": f"the {subject} broke after update {n}"})
    return [{**m, "sessionId": "help", "timestamp": 1770000000 + 5 * n} for n, m in enumerate(messages)]


async def ranked(profile, question=ASKED):
    return {c.sources[0].external_id: c for c in (await profile.recall(question, limit=3)).candidates}


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("Ana: acetoneiso", {}),
        ("ana try acetoneiso", {}),
        ("acetoneiso, Ana", {}),
        ("I told @Ana already that acetoneiso is good", {}),
        ("acetoneiso", {"replyTo": "0"}),
        ("acetoneiso", {"threadId": "0"}),
    ],
)
async def test_a_reply_that_shares_no_word_is_found_behind_other_talk(team, text, fields):
    await team.ingest(channel(("Ana Silva", QUESTION), ("Cy", "guest3: reboot"), ("Bo", text, fields)))
    found = await ranked(team)
    assert found["2"].signals["addressed"] > 0
    assert "1" not in found


async def test_thanks_mark_the_advice_that_worked(team):
    lines = [("Ana", QUESTION), ("Cy", "Ana: furius"), ("Bo", "Ana: acetoneiso"), ("Ana", "Bo: that did it")]
    await team.ingest(channel(*lines))
    order = list(await ranked(team))
    assert order.index("2") < [*order, "1"].index("1")


async def test_links_do_not_depend_on_the_order_of_arrival(team):
    for message in reversed(channel(("Ana", QUESTION), ("Bo", "Ana: acetoneiso"))):
        await team.ingest([message], wait=False)
    await team.flush()
    assert "1" in await ranked(team)


@pytest.mark.parametrize("correction", ["edit", "delete"])
async def test_a_reply_is_not_found_by_words_that_have_gone_from_its_question(team, correction):
    await team.ingest(channel(("Ana", QUESTION), ("Bo", "acetoneiso", {"replyTo": "0"})))
    await (team.edit_message("help", "0", "hi") if correction == "edit" else team.delete_message("help", "0"))
    for candidate in (await team.recall(ASKED, limit=100)).candidates:
        assert not {"context", "coverage"} & set(candidate.signals)


async def test_a_namesake_in_another_session_is_no_part_of_the_exchange(team):
    await team.ingest(
        [*channel(("Ana", QUESTION)), said("Bo", "Ana: lunch", 1770000009, "x", sessionId="food")]
    )
    candidates = (await team.recall(ASKED, limit=100)).candidates
    assert [c.signals.get("addressed") for c in candidates if c.session_id == "food"] == [None]


async def around(profile, query, external_id):
    candidates = (await profile.recall(query, limit=100)).candidates
    id = next(s.id for c in candidates for s in c.sources if s.external_id == external_id)
    return [message.external_id for message in await profile.surrounding(id)]


async def test_surrounding_follows_the_exchange(team):
    lines = [("Ana", QUESTION), ("Bo", "Cy: reboot"), ("Bo", "Ana: acetoneiso"), ("Bo", "it is in universe")]
    await team.ingest(channel(*lines))
    assert await around(team, ASKED, "0") == ["0", "2", "3"]
    assert await around(team, ASKED, "2") == ["0", "2", "3"]


async def test_surrounding_shows_a_threads_first_message_and_its_replies(team):
    await team.ingest(channel(("Ana", QUESTION), *[("Bo", word, {"threadId": "0"}) for word in "abcd"]))
    assert await around(team, ASKED, "0") == ["0", "1", "2"]
    assert await around(team, ASKED, "4") == ["0", "3", "4"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ana, Bo: try this", (["ana", "bo"], True)),
        ("maruko` : nope", (["maruko"], True)),
        ("小明：明天发布", (["小明"], True)),
        ("mail ana@example.com", (["mail", "anaexamplecom"], False)),
        ("https://example.com is it", (["https"], False)),
        ("thank you Zoë!", (["thank", "zoe"], False)),
    ],
)
def test_addressees_are_marked_or_stand_at_the_edges(text, expected):
    assert addressees(text) == expected


@given(st.text())
def test_any_text_has_a_few_addressees_at_most(text):
    names, _ = addressees(text)
    assert len(set(names)) == len(names) <= MOST_ADDRESSEES
    assert isinstance(call_name(text), str)
