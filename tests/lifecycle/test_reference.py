"""Random histories of one setting, against a model that is only a dictionary of messages.

The broker's clock jumps both ways. The model knows only the order of the writes.
"""

import itertools
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime

from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from backscroll.kafka.partition_clock import PartitionClocks
from backscroll.kafka.records import stamp_of
from backscroll.model import clock
from tests.lifecycle.stepping import appended, with_rig

HOUR_MS = 3_600_000
PARTITIONS = itertools.count()
EDITORS = ("Vim", "Helix", "Emacs")
KEYS = [(session, str(number)) for number in range(2) for session in "ab"]
keys = st.sampled_from(KEYS)
edits = st.integers(1, 3)
picks = st.integers(0, 100)


def wording(key, edit):
    """Few values, so that messages restate and replace each other. The third edit changes no word."""
    return f"The default editor is {EDITORS[(KEYS.index(key) % 2 + min(edit, 2)) % len(EDITORS)]}."


def time_of(key, edit):
    return f"2026-0{edit + 1}-0{2 * KEYS.index(key) + 1}"


def author_of(key):
    return "Ana" if KEYS.index(key) % 3 else "Bo"


def ingest(key):
    message = {"content": wording(key, 0), "externalId": key[1], "timestamp": time_of(key, 0)}
    message["author"] = author_of(key)
    return "ingest", {"messages": [message], "session_id": key[0]}


def edit(key, number):
    fields = {"content": wording(key, number), "edited_at": time_of(key, number)}
    return "edit", {"session_id": key[0], "external_id": key[1], **fields}


def deletion(key):
    return "deleteMessage", {"session_id": key[0], "external_id": key[1]}


@dataclass(frozen=True)
class Said:
    key: tuple
    changed: int
    edit: int = 0
    arrived: int = 0
    """When the message itself came, which an edit of it may do first."""
    deleted: bool = False
    forgotten: int = 0

    @property
    def text(self):
        return wording(self.key, self.edit)

    @property
    def time(self):
        return time_of(self.key, 0 if self.arrived else self.edit)


class Reference:
    def __init__(self):
        self.messages = {}
        self.clock = itertools.count(1)
        self.erased_authors, self.expired_until = {}, ""

    def erase_what_is_due(self):
        for key, said in self.messages.items():
            erased = said.arrived < self.erased_authors.get(author_of(key), 0)
            if said.arrived and (erased or said.time <= self.expired_until):
                self.messages[key] = replace(said, deleted=True)

    def receive(self, key, *, edit=0, arrived=False, deleted=False):
        old, arrived = self.messages.get(key, Said(key, 0)), arrived and next(self.clock)
        new = replace(
            old, edit=max(old.edit, edit), arrived=old.arrived or arrived, deleted=old.deleted or deleted
        )
        if (new.text, new.time) != (old.text, old.time) or not old.changed:
            new = replace(new, changed=next(self.clock), forgotten=old.forgotten * (new.text == old.text))
        self.messages[key] = new
        self.erase_what_is_due()

    def restore(self, backup):
        here = self.live()
        for key, said in backup.items():
            if key not in self.messages:
                before = [other for other in here if other.time < said.time][-1:]
                after = [other for other in here if other.time > said.time][:1]
                since = [
                    o.forgotten for o in before + after if o.text == said.text and o.forgotten > said.changed
                ]
                forgotten = said.forgotten or next(iter(since), 0)
                self.messages[key] = replace(said, forgotten=forgotten, changed=next(self.clock))
        self.erase_what_is_due()

    def live(self):
        return sorted(
            (said for said in self.messages.values() if not said.deleted), key=lambda said: said.time
        )

    def runs(self):
        return [list(run) for _, run in itertools.groupby(self.live(), lambda s: (s.text, not s.forgotten))]

    def versions(self):
        runs = self.runs()
        return [
            (
                run[0].text,
                "forgotten" if run[0].forgotten else "current" if run is runs[-1] else "superseded",
                [said.key for said in run],
            )
            for run in runs
        ]


def versions(memories):
    return [(m.content, m.status, [(s.session_id, s.external_id) for s in m.sources]) for m in memories]


class Histories(RuleBasedStateMachine):
    def __init__(self, run, profile):
        super().__init__()
        self.run, self.profile = run, profile
        self.reference, self.backups = Reference(), []
        self.partition, self.times, self.now = next(PARTITIONS), [], clock.now_ms() - 24 * HOUR_MS
        self.change_worker()

    def stamps(self, start):
        records = appended(self.partition, self.times)[start:]
        return list(map(stamp_of, self.run(self.clocks.corrected(records))))

    def write(self, op, fields):
        self.now += 1
        self.times.append(self.now)
        assert self.run(self.profile.write(op, stamp=self.stamps(-1)[0], **fields)).error is None

    @rule(ms=st.sampled_from([-HOUR_MS, -5, HOUR_MS]))
    def set_the_clock(self, ms):
        self.now += ms

    @rule()
    def change_worker(self):
        self.clocks = PartitionClocks(self.profile.context.catalog)

    def memories(self):
        self.run(self.profile.catch_up())
        memories = self.run(self.profile.memories())
        assert versions(memories) == self.reference.versions()
        assert [m.superseded_by for m in memories[:-1]] == [m.id for m in memories[1:]]
        return memories

    @rule(some=st.lists(keys, min_size=1, max_size=4))
    def ingest(self, some):
        for key in some:
            self.write(*ingest(key))
            self.reference.receive(key, arrived=True)

    @rule(key=keys, number=edits)
    def edit(self, key, number):
        self.write(*edit(key, number))
        self.reference.receive(key, edit=number)

    @rule(key=keys)
    def delete_message(self, key):
        self.write(*deletion(key))
        self.reference.receive(key, deleted=True)

    @precondition(lambda self: self.reference.live())
    @rule(pick=picks, op=st.sampled_from(["forget", "forget", "delete"]))
    def forget_or_delete(self, pick, op):
        memories, now = self.memories(), next(self.reference.clock)
        self.write(op, {"id": memories[pick % len(memories)].id})
        for said in self.reference.runs()[pick % len(memories)]:
            change = {"forgotten": said.forgotten or now} if op == "forget" else {"deleted": True}
            self.reference.messages[said.key] = replace(said, **change)

    @rule(session=st.sampled_from(["a", "b", None]), backed_up=st.booleans())
    def erase(self, session, backed_up):
        if backed_up:
            self.back_up()
        self.write(*(("deleteSession", {"session_id": session}) if session else ("deleteProfile", {})))
        messages = self.reference.messages
        self.reference.messages = {key: messages[key] for key in messages if session not in (None, key[0])}
        if session is None:
            self.reference.erased_authors, self.reference.expired_until = {}, ""

    @rule(key=keys)
    def erase_author(self, key):
        self.write("deleteAuthor", {"author": author_of(key)})
        self.reference.erased_authors[author_of(key)] = next(self.reference.clock)
        self.reference.erase_what_is_due()

    @rule(key=st.sampled_from(KEYS[:2]))
    def shorten_retention(self, key):
        self.reference.expired_until = day = max(self.reference.expired_until, time_of(key, 0))
        days = (datetime.now(UTC).date() - date.fromisoformat(day)).days
        self.write("configure", {"retention_days": days})
        self.reference.erase_what_is_due()

    @rule()
    def back_up(self):
        self.memories()
        self.backups.append((self.run(self.profile.export()), dict(self.reference.messages)))

    @precondition(lambda self: self.backups)
    @rule(pick=picks)
    def restore(self, pick):
        self.memories()
        records, messages = self.backups[pick % len(self.backups)]
        self.write("restore", {"records": records})
        self.reference.restore(messages)

    @rule(stage=st.sampled_from(["window", "extract", "catch_up"]))
    def work(self, stage):
        self.run(getattr(self.profile, stage)())

    @precondition(lambda self: self.profile.log)
    @rule(pick=picks)
    def redeliver(self, pick):
        self.run(self.profile.apply(self.profile.log[pick % len(self.profile.log)]))

    def teardown(self):
        before = self.memories(), self.run(self.profile.export())
        self.change_worker()
        assert self.stamps(0) == [stamp for _, stamp in self.profile.log]
        self.run(self.profile.apply(*self.profile.log))
        assert (self.memories(), self.run(self.profile.export())) == before


def test_any_history_matches_the_reference_and_repeating_it_changes_nothing(backend):
    effort = settings(max_examples=25 if backend.name == "sqlite" else 2, stateful_step_count=20)

    def trial(run, rig):
        run_state_machine_as_test(lambda: Histories(run, rig.profile()), settings=effort)

    with_rig(backend, trial)


def test_any_history_matches_the_reference_when_chains_are_cut_into_pages(backend, tiny_pages):
    test_any_history_matches_the_reference_and_repeating_it_changes_nothing(backend)


def test_messages_edits_and_deletions_give_the_same_memories_in_any_order(sqlite_backend):
    event = st.one_of(keys.map(ingest), st.builds(edit, keys, edits), keys.map(deletion))
    orders = st.lists(event, max_size=6).map(lambda extra: [*map(ingest, KEYS[:3]), *extra])

    async def outcome(profile, events, *, eager):
        for op, fields in events:
            await profile.write(op, **fields)
            if eager:
                await profile.catch_up()
        await profile.catch_up()
        return [
            memory.model_dump(exclude={"created_at", "updated_at"}) for memory in await profile.memories()
        ]

    def trial(run, rig):
        @settings(max_examples=12)
        @given(orders.flatmap(lambda events: st.tuples(st.just(events), st.permutations(events))))
        def check(pair):
            one = run(outcome(rig.profile(), pair[0], eager=False))
            assert run(outcome(rig.profile(), pair[1], eager=True)) == one

        check()

    with_rig(sqlite_backend, trial)
