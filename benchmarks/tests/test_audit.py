"""A trial that passes proves something only if each of its checks can fail."""

import itertools
from collections import Counter
from dataclasses import replace

import pytest

from backscroll import Memory
from benchmarks.faults.audit import Shown, audit, audit_topics, wrong
from benchmarks.faults.ledger import Ledger, Text
from benchmarks.faults.script import Correction, Script, Write

DAY = "2026-01-05T00:00:00Z"
SAID = ["My favourite band is w0.", "My favourite band is w1.", "I like w2.", "I like w3."]


def memory(number, status, replaced_by=None):
    source = {"id": "m", "externalId": str(number), "sessionId": "s", "timestamp": DAY}
    fields = {"type": "fact", "summary": "", "sessionId": "s", "sources": [source]}
    fields |= dict.fromkeys(["createdAt", "updatedAt", "validFrom"], DAY)
    fields |= {"id": str(number), "content": SAID[number], "status": status, "supersededBy": replaced_by}
    return "team", Memory.parse(fields)


OLD, NEW, FORGOTTEN = memory(0, "superseded", "1"), memory(1, "current"), memory(2, "forgotten")
TEXTS = [Text("team", "s", str(number), SAID[number]) for number in range(3)]
RIGHT = Shown(Counter(TEXTS), [OLD, NEW, FORGOTTEN], listed=["team"])


@pytest.fixture
def ledger():
    ledger = Ledger()
    for n, content in enumerate(SAID):
        message = {"sessionId": "s", "externalId": str(n), "author": "Ana", "timestamp": n}
        ledger.write(Write("team", message | {"content": content}))
    ledger.write(Write("team", {"content": "I like w4."}, "aborted"))
    ledger.correct(Correction("team", "forget", "w2"))
    ledger.correct(Correction("team", "delete", "w3"))
    return ledger


def test_the_right_end_state_passes(ledger):
    assert wrong(audit(ledger, RIGHT, {"w0", "w1", "w2"})) == {}


@pytest.mark.parametrize(
    ("check", "change", "stored"),
    [
        ("lost messages", {"messages": Counter(TEXTS[1:])}, []),
        ("unexpected messages", {"messages": Counter(TEXTS * 2)}, []),
        ("missing memories", {"memories": [OLD, NEW]}, []),
        ("duplicate memories", {"memories": [OLD, OLD, NEW, FORGOTTEN]}, []),
        ("memories with a wrong", {"memories": [memory(0, "superseded", "2"), NEW, FORGOTTEN]}, []),
        ("chains with more than one current", {"memories": [memory(0, "current"), NEW, FORGOTTEN]}, []),
        ("deleted", {"memories": [OLD, NEW, memory(2, "current")]}, []),
        ("deleted", {}, ["w3"]),
        ("words of aborted", {}, ["w4"]),
        ("profiles that are not listed", {"listed": []}, []),
        ("pending", {"pending": Counter(team=1)}, []),
        ("failed", {"failed": Counter(team=1)}, []),
    ],
)
def test_each_kind_of_damage_is_found(ledger, check, change, stored):
    found = wrong(audit(ledger, replace(RIGHT, **change), set(stored)))
    assert [name for name in found if name.startswith(check)]


def test_a_stale_feed_and_the_wrong_dead_letters_are_found():
    feed = {f"default/team/{kept.id}": kept.to_json() for _, kept in RIGHT.memories}
    assert wrong(audit_topics(RIGHT, feed, {"1"}, {"1"})) == {}

    feed["default/team/0"] = memory(0, "current")[1].to_json()
    assert all(audit_topics(RIGHT, feed, {"1"}, {"2"}).values())


def test_a_seed_fixes_the_script():
    first, again, other = (list(itertools.islice(Script(seed, 5), 500)) for seed in (1, 1, 2))
    assert first == again != other
