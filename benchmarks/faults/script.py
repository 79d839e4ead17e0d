"""What is sent: a seeded, endless run of conversations, corrections and bad records.

Each wording holds one word of its own, such as `w123`, by which it can be found wherever it ends up.
"""

import itertools
import random
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

WORD = re.compile(r"\bw\d+\b")

SESSIONS = ("general", "ops", "random")
AUTHORS = ("Ana", "Bo", "Noor")
THINGS = ("editor", "band")
FORMS = {"favourite": 12, "like": 8, "restatement": 4, "chatter": 76}
TURN_MESSAGES = (8, 24)
LATE_SHARE = 0.1
CRC32_SHARE = 0.3
BATCHED_SHARE = 0.3
# Half of what is corrected was said so lately that a worker is still busy with it.
RECENT_MESSAGES = 20
FIRST_MS = 1_760_000_000_000
SPACING_MS = 100_000
DAY_MS = 86_400_000
# Retention reaches back a year before the conversations, and a few messages are ten years older than they.
RETAINED_FROM_MS = FIRST_MS - 365 * DAY_MS
RETENTION_DAYS = (int(time.time() * 1000) - RETAINED_FROM_MS) // DAY_MS
ANCIENT_MS = 3650 * DAY_MS
ANCIENT_SHARE = 0.04
# Dealt like cards, so that even a short trial has some of each.
DECK = {
    "resend": 20,
    "edit": 14,
    "deleteMessage": 10,
    "forget": 6,
    "delete": 4,
    "remember": 4,
    "poison": 5,
    "aborted": 4,
    "committed": 2,
    "deleteSession": 2,
    "deleteProfile": 1,
    "deleteAuthor": 1,
    "configure": 2,
    "overtaking": 1,
}
POISON = (
    b'{"content": "cut sho',
    b"\xff\xfe\x00",
    b"[1, 2]",
    b'{"content": 7}',
    b'{"content": "hello", "timestamp": "soon"}',
    b'{"op": "explode"}',
    b'{"op": "list"}',
    None,
)

Json = dict[str, Any]
Route = Literal["murmur2", "crc32", "overtaking", "committed", "aborted"]
"""A partitioner, the partition after murmur2's, or how the record's transaction ends."""


@dataclass(frozen=True)
class Write:
    profile: str
    value: Json
    route: Route = "murmur2"

    @property
    def erases(self) -> bool:
        return self.value.get("op") in ("deleteSession", "deleteProfile", "deleteAuthor")


@dataclass(frozen=True)
class Correction:
    """A `forget` or `delete`, which has to wait until the memory with this word has an id."""

    profile: str
    op: str
    word: str


@dataclass(frozen=True)
class Poison:
    profile: str
    value: bytes | None


Step = Write | Correction | Poison


@dataclass
class _Said:
    message: Json
    touched: bool = False
    """Its memory may have other sources or another wording by now."""
    corrected: bool = False
    erased: bool = False
    outlived: bool = False
    """Its session was once deleted. If it is also changed, only one partition keeps its writes in order."""


class Script:
    def __init__(self, seed: int, profiles: int) -> None:
        self.profiles = [f"team-{number}" for number in range(profiles)]
        self.wanted: list[str] = []
        """Cards to play out of turn, after the next conversation."""
        self._retained: set[str] = set()
        self._random = random.Random(seed)
        self._numbers = itertools.count()
        self._said: dict[str, list[_Said]] = {profile: [] for profile in self.profiles}

    def __iter__(self) -> Iterator[Step]:
        while True:
            deck = [kind for kind, count in DECK.items() for _ in range(count)]
            self._random.shuffle(deck)
            for first, second in zip(deck[::2], deck[1::2], strict=True):
                profile = self._random.choice(self.profiles)
                yield from self._conversation(profile)
                while self.wanted:
                    yield from self._follow_up(profile, self.wanted.pop())
                yield from self._follow_up(profile, first)
                yield from self._follow_up(profile, second)

    def _conversation(self, profile: str) -> list[Write]:
        session, route = self._random.choice(SESSIONS), self._route()
        messages = [self._say(profile, session) for _ in range(self._random.randint(*TURN_MESSAGES))]
        if self._random.random() < BATCHED_SHARE:
            return [Write(profile, {"op": "ingest", "messages": messages}, route)]
        return [Write(profile, message, route) for message in messages]

    def _say(self, profile: str, session: str) -> Json:
        (form,) = self._random.choices(list(FORMS), list(FORMS.values()))
        message = self._message(session, form)
        if form == "restatement":
            earlier = [s for s in self._said[profile] if not s.corrected and _states_something(s.message)]
            if earlier:
                original = self._pick(earlier)
                original.touched = True
                message |= {name: original.message[name] for name in ("author", "content")}
        if ancient := self._random.random() < ANCIENT_SHARE:
            message["timestamp"] -= ANCIENT_MS
        self._said[profile].append(_Said(message, touched=form == "restatement", corrected=ancient))
        return message

    def _message(self, session: str, form: str) -> Json:
        number = next(self._numbers)
        late = self._random.randrange(number + 1) if self._random.random() < LATE_SHARE else 0
        wordings = {"favourite": f"My favourite {self._random.choice(THINGS)} is", "like": "I like"}
        return {
            "sessionId": session,
            "externalId": str(number),
            "author": self._random.choice(AUTHORS),
            "content": f"{wordings.get(form, 'ok')} w{number}.",
            "timestamp": FIRST_MS + (number - late) * SPACING_MS + number % SPACING_MS,
        }

    def _follow_up(self, profile: str, kind: str) -> Iterator[Step]:
        session = self._random.choice(SESSIONS)
        match kind:
            case "resend" if self._said[profile]:
                said = self._pick(self._said[profile])
                said.erased = False
                yield Write(
                    profile, said.message, self._route(said if said.touched or said.corrected else None)
                )
            case "edit" | "deleteMessage":
                yield from self._revise(profile, kind)
            case "forget" | "delete":
                plain = [s for s in self._said[profile] if not (s.touched or s.corrected or s.outlived)]
                if likes := [s for s in plain if s.message["content"].startswith("I like")]:
                    said = self._pick(likes)
                    said.corrected = True
                    yield Correction(profile, kind, WORD.findall(said.message["content"])[0])
            case "remember":
                note = self._message(session, "like")
                yield Write(profile, {"op": kind, "requestId": note.pop("externalId"), **note}, self._route())
            case "poison":
                yield Poison(profile, self._random.choice(POISON))
            case "aborted":
                yield Write(profile, self._message(session, "favourite"), kind)
                yield Write(profile, {"op": "deleteProfile"}, kind)
            case "committed":
                yield Write(profile, self._say(profile, session), kind)
            case "deleteSession":
                self._erase(profile, [session])
                yield Write(profile, {"op": kind, "sessionId": session})
            case "deleteProfile":
                self._erase(profile, list(SESSIONS))
                yield Write(profile, {"op": kind})
                # The setting went with the profile.
                if profile in self._retained:
                    yield from self._follow_up(profile, "configure")
            case "deleteAuthor":
                author = self._random.choice(AUTHORS)
                self._said[profile] = [s for s in self._said[profile] if s.message["author"] != author]
                yield Write(profile, {"op": kind, "author": author}, self._route())
            case "configure":
                self._retained.add(profile)
                yield Write(profile, {"op": kind, "retentionDays": RETENTION_DAYS})
            case "overtaking":
                yield from self._overtake(profile)

    def _overtake(self, profile: str) -> Iterator[Write]:
        """Deletes a session, and at once sends one of its messages again on another partition."""
        if plain := [s for s in self._said[profile] if not (s.touched or s.corrected or s.erased)]:
            said = self._pick(plain)
            self._erase(profile, [said.message["sessionId"]])
            yield Write(profile, {"op": "deleteSession", "sessionId": said.message["sessionId"]})
            said.erased = False
            yield Write(profile, said.message, "overtaking")

    def _revise(self, profile: str, op: str) -> Iterator[Write]:
        there = [s for s in self._said[profile] if not (s.erased or s.corrected)]
        if not (stating := [s for s in there if _states_something(s.message)] or there):
            return
        said = self._pick(stating)
        said.touched = True
        value = {"op": op, "sessionId": said.message["sessionId"], "externalId": said.message["externalId"]}
        if op == "edit":
            number = next(self._numbers)
            value["content"] = WORD.sub(f"w{number}", said.message["content"])
            value["editedAt"] = FIRST_MS + number * SPACING_MS
        yield Write(profile, value, self._route(said))

    def _erase(self, profile: str, sessions: list[str]) -> None:
        for said in self._said[profile]:
            if said.message["sessionId"] in sessions:
                said.erased = said.outlived = True

    def _pick(self, among: list[_Said]) -> _Said:
        return self._random.choice(self._random.choice([among, among[-RECENT_MESSAGES:]]))

    def _route(self, about: _Said | None = None) -> Route:
        return (
            "crc32" if self._random.random() < CRC32_SHARE and not (about and about.outlived) else "murmur2"
        )


def _states_something(message: Json) -> bool:
    return not message["content"].startswith("ok")
