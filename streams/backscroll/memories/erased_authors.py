"""The marks of people who were erased, in a profile or in its whole namespace.

A person is named by a tag of their name or id, which is a hash. Each has a marker of their own, so a
writer reads only those of its messages' authors, and none where nobody was ever erased.
"""

import asyncio
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from backscroll.memories.context import ProfileContext
from backscroll.memories.markers import AUTHORS, Markers, advance
from backscroll.model.clock import Stamp, stamp_ms
from backscroll.model.ids import digest
from backscroll.store.indexing import author_tags
from backscroll.store.records import Inherited, MarkerRecord, MessageRecord


@dataclass(frozen=True)
class ErasedAuthors:
    markers: Mapping[str, list[MarkerRecord]]
    """By tag."""

    def erased_by(self, message: MessageRecord) -> Stamp:
        """The first erasure of its author since it arrived; empty if there is none."""
        return min((m.accepted for m in self._of(message) if message.arrival <= m.accepted), default="")

    def said_before_erasure(self, message: MessageRecord) -> bool:
        """Here, or in a profile that was restored here."""
        return any(message.said_at <= stamp_ms(marker.last_deleted) for marker in self._of(message))

    def _of(self, message: MessageRecord) -> list[MarkerRecord]:
        return [m for tag in author_tags(message) for m in self.markers.get(tag, ())] if self.markers else []


def _marker_id(author: str, namespace: str | None = None) -> str:
    return digest("author", author, namespace)


async def read_erased_authors(
    profile: ProfileContext, markers: Markers, messages: Iterable[MessageRecord]
) -> ErasedAuthors:
    if not markers.erases_authors:
        return ErasedAuthors({})
    authors = {tag for message in messages for tag in author_tags(message)}
    own, shared = await asyncio.gather(
        profile.records.get(MarkerRecord, map(_marker_id, authors)),
        profile.catalog.get(MarkerRecord, (_marker_id(tag, profile.ref.namespace) for tag in authors)),
    )
    found: dict[str, list[MarkerRecord]] = {}
    for marker in (*own.values(), *shared.values()):
        found.setdefault(marker.author, []).append(marker)
    return ErasedAuthors(found)


async def mark_in_namespace(profile: ProfileContext, author: str, stamp: Stamp) -> None:
    id = _marker_id(author, profile.ref.namespace)
    await advance(profile.catalog, MarkerRecord(id=id, accepted=stamp, author=author))


async def mark_in_profile(profile: ProfileContext, author: str, stamp: Stamp) -> None:
    await advance(profile.records, MarkerRecord(id=_marker_id(author), accepted=stamp, author=author))


async def mark_inherited_author(profile: ProfileContext, author: str, erasure: Inherited) -> bool:
    """Notes an erasure that an export tells of, for backfills. Returns whether it was news.

    It erases nothing, since the export names each message that went.
    """
    id = _marker_id(author)
    known = await profile.records.one(MarkerRecord, id)
    if known and known.last_deleted >= erasure.until:
        return False
    await note_erasing(profile, erasure.restored)
    await profile.records.update(
        MarkerRecord, [id], lambda _, m: (m or MarkerRecord(id=id, author=author)).replace(inherited=erasure)
    )
    return True


async def note_erasing(profile: ProfileContext, stamp: Stamp, *authors: str) -> None:
    """Has writers look for the markers of authors, and recovery finish erasing these ones."""

    def note(id: str, stored: MarkerRecord | None) -> MarkerRecord:
        marker = stored or MarkerRecord(id=id)
        erasing = begun(marker.erasing, stamp, *authors)
        return marker.replace(accepted=max(marker.accepted, stamp), erasing=erasing)

    await profile.records.update(MarkerRecord, [AUTHORS], note)


def begun(erasing: Mapping[str, Stamp] | None, stamp: Stamp, *authors: str) -> dict[str, Stamp]:
    erasing = dict(erasing or {})
    return erasing | {author: max(stamp, erasing.get(author, "")) for author in authors}


def finished(erasing: Mapping[str, Stamp] | None, stamp: Stamp, author: str) -> dict[str, Stamp]:
    return {other: since for other, since in (erasing or {}).items() if other != author or since > stamp}
