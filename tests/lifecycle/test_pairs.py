"""Every pair of operations on one message or chain, with the second cutting in on the first.

The outcome has to be that of running them one after the other, in either order, leaving out one that raised.
Each pair is cut at two places. With BACKSCROLL_TEST_EVERY_CUT=1 it is cut before every write.
"""

import itertools
import os

import pytest

from backscroll.model.ids import named_message_id
from tests.lifecycle.stepping import WRITES
from tests.support.conversation import said

VIM, ZEBRA = "My favourite editor is Vim.", "My favourite editor is Zebrawrite."
TARGET = said("Ana", f"{ZEBRA} I like chess.", "2026-02-01", "2")
CHAT = [said("Ana", VIM, "2026-01-01", "1", sessionId="other"), TARGET]
ECHO = said("Ana", ZEBRA, "2026-02-02", "3")
NAMED = {"session_id": "s", "external_id": "2"}


def operations(memory_id):
    return {
        "resend": ("ingest", {"messages": [TARGET], "session_id": "s"}),
        "restate": ("ingest", {"messages": [said("Ana", ZEBRA, "2026-02-03", "4")], "session_id": "s"}),
        "edit_beside": ("edit", {**NAMED, "content": f"I like go. {ZEBRA}"}),
        "edit_away": ("edit", {**NAMED, "content": "I like chess."}),
        "replace": ("remember", {"content": "Ana uses Zed.", "replaces": memory_id, "session_id": "other"}),
        "forget": ("forget", {"id": memory_id}),
        "forget_message": ("forgetMessage", {"message_id": named_message_id("s", "2")}),
        "delete": ("delete", {"id": memory_id}),
        "delete_message": ("deleteMessage", NAMED),
        "delete_session": ("deleteSession", {"session_id": "s"}),
        "delete_profile": ("deleteProfile", {}),
    }


NAMES = list(operations(""))


async def prepared(rig, names):
    team = rig.profile()
    await team.say(*CHAT, ECHO)
    known = operations(await team.id_of("Zebrawrite"))
    return team, [team.accept(known[name][0], **known[name][1]) for name in names]


async def succeeds(team, write):
    return (await team.apply(write))[0].error is None


async def outcome(team):
    """What answers, and which words are kept at all."""
    await team.catch_up()
    messages = (await team.read("messages")).messages
    kept = sorted(record["content"] for record in await team.export() if record["kind"] == "message")
    current = [memory.content for memory in await team.memories() if memory.status == "current"]
    return sorted(current), sorted(message.content for message in messages), kept


@pytest.fixture(scope="module")
def known_outcomes():
    return {}


async def in_turn(rig, known, names):
    if names not in known:
        team, writes = await prepared(rig, names)
        for write in writes:
            await team.apply(write)
            await team.catch_up()
        known[names] = await outcome(team)
    return known[names]


async def cut_in(rig, names, cut):
    """The outcome, the operations that succeeded, and whether the first had that many writes."""
    team, (first, second) = await prepared(rig, names)
    steps, done = itertools.count(1), {}

    async def watch(name, call):
        if name in WRITES and next(steps) == cut:
            rig.watcher = None
            done[1] = await succeeds(team, second)
            if cut % 2:
                await team.catch_up()
        return await call()

    rig.watcher = watch
    done[0] = await succeeds(team, first)
    rig.watcher, was_cut = None, 1 in done
    if not was_cut:
        done[1] = await succeeds(team, second)
    return await outcome(team), tuple(name for place, name in enumerate(names) if done[place]), was_cut


@pytest.mark.slow
@pytest.mark.parametrize("first", NAMES)
async def test_two_operations_at_once_do_what_they_would_in_turn(sqlite_rig, known_outcomes, first):
    wrong = []
    for place, second in enumerate(NAMES):
        some = [1 + (place + NAMES.index(first)) % 4, 0]
        for cut in itertools.count() if os.environ.get("BACKSCROLL_TEST_EVERY_CUT") else some:
            found, done, was_cut = await cut_in(sqlite_rig, (first, second), cut)
            if found != await in_turn(sqlite_rig, known_outcomes, done) and not (
                was_cut and found == await in_turn(sqlite_rig, known_outcomes, done[::-1])
            ):
                wrong.append((second, cut, done, found, known_outcomes[done]))
            if cut > 4 and not was_cut:
                break
    assert wrong == []
