"""Compares what Backscroll shows with the ledger. Each check gives what is wrong, so an empty list passes."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from backscroll import Client, Memory, Profile
from benchmarks.faults.ledger import Ledger, Text, Version
from benchmarks.faults.script import WORD, Json

PAGE = 1000

Findings = dict[str, list[Any]]


@dataclass
class Shown:
    """What the public API says is there."""

    messages: Counter[Text] = field(default_factory=Counter)
    memories: list[tuple[str, Memory]] = field(default_factory=list)
    pending: Counter[str] = field(default_factory=Counter)
    failed: Counter[str] = field(default_factory=Counter)
    listed: list[str] = field(default_factory=list)

    @classmethod
    async def by(cls, client: Client, profiles: Iterable[str]) -> Self:
        shown = cls(listed=await client.list_profiles())
        for name in profiles:
            await shown._read(client.profile(name))
        return shown

    async def _read(self, profile: Profile) -> None:
        status = await profile.status()
        self.pending[profile.name], self.failed[profile.name] = status.pending, status.failed
        async for record in profile.export():
            if record["kind"] == "message":
                text = Text(profile.name, record["sessionId"], record.get("externalId"), record["content"])
                self.messages[text] += 1
        cursor = None
        while True:
            page = await profile.list(status="all", limit=PAGE, cursor=cursor)
            self.memories += [(profile.name, memory) for memory in page.memories]
            if not (cursor := page.cursor):
                return

    def versions(self) -> Counter[Version]:
        words = {(profile, memory.id): _word(memory) for profile, memory in self.memories}
        return Counter(
            Version(
                profile,
                _word(memory),
                memory.status,
                tuple(sorted(source.external_id or "" for source in memory.sources)),
                words.get((profile, memory.superseded_by or ""), memory.superseded_by),
            )
            for profile, memory in self.memories
        )


def audit(ledger: Ledger, shown: Shown, stored_words: set[str]) -> Findings:
    """`stored_words` are those found anywhere else, such as in the store's own documents."""
    messages, chains = ledger.messages(), ledger.chains()
    expected, versions = Counter(version for chain in chains for version in chain), shown.versions()
    wanted, found = _by_word(expected), _by_word(versions)
    words = stored_words.union(*(WORD.findall(m.content) for m in shown.messages), (v.word for v in versions))
    current = Counter(version.word for version in versions.elements() if version.status == "current")
    unforgotten = [v.word for v in expected if v.status == "forgotten" and current[v.word]]
    return {
        "lost messages": list((messages - shown.messages).elements()),
        "unexpected messages": list((shown.messages - messages).elements()),
        "missing memories": list((wanted - found).elements()),
        "duplicate memories": [pair for pair in (found - wanted).elements() if pair in wanted],
        "memories with a wrong status, source or successor": list((versions - expected).elements()),
        "chains with more than one current version": [
            chain for chain in chains if sum(current[word] for word in {v.word for v in chain}) > 1
        ],
        "deleted, edited or forgotten things back": [
            *sorted(words - ledger.words() - ledger.aborted_words),
            *unforgotten,
        ],
        "words of aborted transactions": sorted(words & ledger.aborted_words),
        "profiles that are not listed": sorted({text.profile for text in messages} - set(shown.listed)),
        "pending": list(shown.pending.elements()),
        "failed chunks": list(shown.failed.elements()),
    }


def audit_topics(
    shown: Shown, feed: Mapping[str, Json], poison: set[str], dead_letters: set[str]
) -> Findings:
    """`feed` is the last value of each key, without tombstones."""
    stored = {f"default/{profile}/{memory.id}": memory.to_json() for profile, memory in shown.memories}
    return {
        "change feed keys that disagree with the store": [
            (key, feed.get(key), stored.get(key))
            for key in sorted({*feed, *stored})
            if feed.get(key) != stored.get(key)
        ],
        "poison records not dead-lettered": sorted(poison - dead_letters),
        "good records dead-lettered": sorted(dead_letters - poison),
    }


def wrong(findings: Findings) -> Findings:
    return {check: found for check, found in findings.items() if found}


def _word(memory: Memory) -> str:
    return " ".join(WORD.findall(memory.content))


def _by_word(versions: Counter[Version]) -> Counter[tuple[str, str]]:
    return Counter((version.profile, version.word) for version in versions.elements())
