"""What must be there in the end, worked out from what was sent and with none of Backscroll's code."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from benchmarks.faults.script import RETAINED_FROM_MS, WORD, Correction, Json, Write


class Text(NamedTuple):
    """A stored message."""

    profile: str
    session: str
    external_id: str | None
    content: str


class Version(NamedTuple):
    """A memory."""

    profile: str
    word: str
    status: str
    sources: tuple[str, ...]
    """External ids, sorted. A `remember` has none."""
    replaced_by: str | None


@dataclass
class _Entry:
    sent: Json
    content: str
    deleted: bool = False
    forgotten: bool = False

    @property
    def word(self) -> str:
        return WORD.findall(self.content)[0]


class Ledger:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.aborted_words: set[str] = set()
        self._retained: set[str] = set()
        self._entries: defaultdict[str, dict[str, _Entry]] = defaultdict(dict)

    def write(self, write: Write) -> None:
        value, entries = write.value, self._entries[write.profile]
        if write.route != "murmur2":
            self.counts[f"{write.route} records"] += 1
        if write.route == "aborted":
            self.aborted_words.update(WORD.findall(value.get("content", "")))
            return
        match op := value.get("op"):
            case None | "ingest":
                for message in value.get("messages", [value]):
                    self.counts["resend" if message["externalId"] in entries else "messages"] += 1
                    entries.setdefault(message["externalId"], _Entry(message, message["content"]))
                return
            case "remember":
                entries[value["requestId"]] = _Entry(value, value["content"])
            case "edit":
                entries[value["externalId"]].content = value["content"]
            case "deleteMessage":
                entries[value["externalId"]].deleted = True
            case "deleteSession":
                for name in [n for n, e in entries.items() if e.sent["sessionId"] == value["sessionId"]]:
                    del entries[name]
            case "deleteProfile":
                entries.clear()
                self._retained.discard(write.profile)
            case "deleteAuthor":
                for entry in entries.values():
                    entry.deleted |= entry.sent["author"] == value["author"]
            case "configure":
                self._retained.add(write.profile)
        self.counts[op] += 1

    def correct(self, correction: Correction) -> None:
        (entry,) = [e for e in self._entries[correction.profile].values() if e.word == correction.word]
        entry.forgotten, entry.deleted = correction.op == "forget", correction.op == "delete"
        self.counts[correction.op] += 1

    def words(self) -> set[str]:
        """Those that may still be stored."""
        return {entry.word for _, entry in self._live()}

    def expired_words(self) -> set[str]:
        return {
            e.word
            for name, entries in self._entries.items()
            for e in entries.values()
            if self._has_expired(name, e)
        } - self.words()

    def messages(self) -> Counter[Text]:
        return Counter(
            Text(profile, entry.sent["sessionId"], entry.sent.get("externalId"), entry.content)
            for profile, entry in self._live()
        )

    def chains(self) -> list[list[Version]]:
        """Each author's favourite thing is one chain of versions, and each liking a chain of its own."""
        chains = defaultdict(list)
        for profile, entry in sorted(self._live(), key=lambda pair: pair[1].sent["timestamp"]):
            if not entry.content.startswith("ok"):
                topic = WORD.sub("", entry.content) if "favourite" in entry.content else entry.content
                chains[profile, entry.sent["author"], topic].append(entry)
        return [list(_versions(profile, entries)) for (profile, _, _), entries in chains.items()]

    def _live(self) -> list[tuple[str, _Entry]]:
        return [
            (profile, entry)
            for profile, entries in self._entries.items()
            for entry in entries.values()
            if not (entry.deleted or self._has_expired(profile, entry))
        ]

    def _has_expired(self, profile: str, entry: _Entry) -> bool:
        return profile in self._retained and entry.sent["timestamp"] < RETAINED_FROM_MS


def _versions(profile: str, entries: list[_Entry]) -> Iterator[Version]:
    runs = [list(run) for _, run in itertools.groupby(entries, key=lambda entry: entry.word)]
    for run, newer in itertools.zip_longest(runs, runs[1:]):
        status = "forgotten" if run[0].forgotten else "superseded" if newer else "current"
        sources = tuple(sorted(entry.sent.get("externalId", "") for entry in run))
        yield Version(profile, run[0].word, status, sources, newer[0].word if newer else None)
