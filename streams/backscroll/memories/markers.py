"""The markers of deleted sessions, profiles and namespaces, and of flushes.

A deleter marks, refreshes, then sweeps; a writer writes, then reads the markers again. Whichever way the
two interleave, one of them sees the other.
"""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from backscroll.memories.context import ProfileContext
from backscroll.memories.instructions import instructions_of
from backscroll.memories.resends import keep_resent
from backscroll.memories.retention import Retention, retention_of
from backscroll.model.clock import Stamp
from backscroll.model.ids import digest
from backscroll.store.catalog_records import NamespaceRecord, ProfileRecord
from backscroll.store.collection import Collection
from backscroll.store.records import Inherited, MarkerRecord, MessageRecord

PROFILE = "profile"
FLUSH = "flush"
AUTHORS = "authors"


@dataclass(frozen=True)
class Markers:
    profile: Stamp
    """When the profile or its namespace was last deleted."""
    sessions: dict[str, Stamp]
    inherited: dict[str | None, Inherited]
    """By session, and under None for the profile."""
    flushed: Stamp
    namespace_exists: bool
    entry: ProfileRecord | None
    retention: Retention
    instructions: str | None
    erases_authors: bool
    """Whether anybody has been erased here or in the namespace, and so may have a marker."""
    erasing: dict[str, Stamp]
    erasing_in_namespace: dict[str, Stamp]
    """The erasures of authors that are unfinished."""

    def erased_until(self, session_id: str | None) -> Stamp:
        return max(self.profile, self.sessions.get(session_id or "", ""))

    def last_deleted(self, session_id: str) -> Stamp:
        """Here, or in a profile that was restored here."""
        return max([self.erased_until(session_id), *(other.until for other in self._inherited(session_id))])

    def erased_by(self, message: MessageRecord) -> Stamp:
        """The latest write here that erases the message; empty if none does."""
        own = self.erased_until(message.session_id)
        covering = [
            other.restored
            for other in self._inherited(message.session_id)
            if other.home == message.home and message.accepted <= other.until
        ]
        return max([own if message.accepted <= own else "", *covering])

    def covers(self, message: MessageRecord) -> bool:
        return bool((self.profile or self.sessions or self.inherited) and self.erased_by(message))

    def hides(self, message: MessageRecord) -> bool:
        """Whether it only waits to be erased."""
        return self.covers(message) or self.retention.is_past(message)

    def _inherited(self, session_id: str) -> list[Inherited]:
        return [self.inherited[key] for key in (None, session_id) if key in self.inherited]


def _marker_id(session_id: str | None) -> str:
    return PROFILE if session_id is None else digest("session", session_id)


async def read_markers(profile: ProfileContext, sessions: Iterable[str] = ()) -> Markers:
    found, namespace, entry = await asyncio.gather(
        profile.records.get(MarkerRecord, [PROFILE, FLUSH, AUTHORS, *map(_marker_id, set(sessions))]),
        profile.catalog.one(NamespaceRecord, profile.ref.namespace),
        profile.catalog.one(ProfileRecord, profile.ref.scope),
    )
    stamps = {id: marker.accepted for id, marker in found.items()}
    deleted = max(stamps.get(PROFILE, ""), namespace.erased_until if namespace else "")
    erasing = found[AUTHORS].erasing if AUTHORS in found else None
    shared = namespace.erasing if namespace else None
    return Markers(
        profile=deleted,
        sessions={m.session_id: m.accepted for m in found.values() if m.session_id is not None},
        inherited={m.session_id: m.inherited for m in found.values() if m.inherited},
        flushed=stamps.get(FLUSH, ""),
        namespace_exists=namespace is not None and namespace.exists,
        entry=entry,
        retention=retention_of(entry, namespace, deleted),
        instructions=instructions_of(entry, namespace, deleted),
        erases_authors=erasing is not None or shared is not None,
        erasing=erasing or {},
        erasing_in_namespace=shared or {},
    )


async def mark_deleted(profile: ProfileContext, session_id: str | None, stamp: Stamp) -> MarkerRecord:
    """Marks a session, or with None the profile, as deleted until `stamp`."""
    marker = MarkerRecord(id=_marker_id(session_id), accepted=stamp, session_id=session_id, unswept=True)
    # The profile's deletion erased the session's name too, and a replay must not write it again.
    if session_id is not None and stamp <= (await read_markers(profile)).profile:
        return marker.replace(unswept=False)
    return await advance(profile.records, marker)


async def mark_inherited(
    profile: ProfileContext, session_id: str | None, deletion: Inherited
) -> MarkerRecord:
    """Notes a deletion that an export tells of, unless a later one is known."""

    def note(id: str, stored: MarkerRecord | None) -> MarkerRecord | None:
        marker = stored or MarkerRecord(id=id, session_id=session_id)
        if marker.inherited and marker.inherited.deleted >= deletion.deleted:
            return None
        return marker.replace(inherited=deletion, unswept=True)

    id = _marker_id(session_id)
    return (await profile.records.update(MarkerRecord, [id], note))[id]


async def mark_flushed(profile: ProfileContext, stamp: Stamp) -> None:
    await advance(profile.records, MarkerRecord(id=FLUSH, accepted=stamp))


async def advance(records: Collection, marker: MarkerRecord) -> MarkerRecord:
    """Stores the marker, unless a later one has its id. Returns the one that stands."""

    def later(_: str, stored: MarkerRecord | None) -> MarkerRecord | None:
        if stored is None:
            return marker
        return marker.replace(inherited=stored.inherited) if stored.accepted < marker.accepted else None

    return (await records.update(MarkerRecord, [marker.id], later))[marker.id]


async def live_messages(profile: ProfileContext, ids: Iterable[str]) -> dict[str, MessageRecord]:
    """Those of the messages that are stored and not deleted in any way, in real time."""
    found = await profile.records.get(MessageRecord, ids)
    if not found:
        return {}
    markers = await read_markers(profile, (message.session_id for message in found.values()))
    return {id: message for id, message in found.items() if not (message.deleted or markers.hides(message))}


async def drop_erased(profile: ProfileContext, messages: Sequence[MessageRecord], markers: Markers) -> None:
    """Removes messages that were written after the sweep that should have taken them."""
    ids = [message.id for message in messages if markers.covers(message)]
    while ids:
        stored = await profile.records.get(MessageRecord, ids)
        erased = [message for message in stored.values() if markers.covers(message)]
        if erased:
            since = min(map(markers.erased_by, erased))
            await keep_resent(profile, list({m.session_id for m in erased}), since, markers.covers)
        if len(await profile.records.remove(erased)) == len(erased):
            if erased:
                await profile.records.scope.scrub()
            return
