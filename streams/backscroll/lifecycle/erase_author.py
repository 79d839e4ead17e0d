"""Erases a person: the erasure is noted as unfinished and marked, and then each message is deleted.

A writer reads the marks again after writing, so it deletes what it wrote behind the sweep.
"""

from collections.abc import Callable

from backscroll.lifecycle.migrate import ensure_migrated
from backscroll.lifecycle.propagate import propagate_changes, recover_on_failure
from backscroll.memories.context import ProfileContext
from backscroll.memories.erased_authors import (
    begun,
    finished,
    mark_in_namespace,
    mark_in_profile,
    note_erasing,
)
from backscroll.memories.markers import AUTHORS, Markers, read_markers
from backscroll.model.clock import Stamp, sortable
from backscroll.model.ids import ProfileRef
from backscroll.pipeline.message_records import tombstone_of
from backscroll.store import tags
from backscroll.store.catalog_records import NamespaceRecord, ProfileRecord
from backscroll.store.indexing import author_tags
from backscroll.store.interface import Where
from backscroll.store.records import MarkerRecord, MessageRecord

# Each page ends with a scrub, which rewrites a full-text index.
PAGE_MESSAGES = 1000


async def erase_author(profile: ProfileContext, author: str, stamp: Stamp) -> int:
    """`author` is a tag. Returns how many messages it erased, counting those of earlier attempts."""
    # The profile's deletion took this erasure's marks, and a replay must not write them again.
    if stamp <= (await read_markers(profile)).profile:
        return 0
    with recover_on_failure(profile):
        await note_erasing(profile, stamp, author)
        await mark_in_profile(profile, author, stamp)
        await _sweep(profile, author, stamp)
        await profile.records.update(
            MarkerRecord, [AUTHORS], lambda _, m: m and m.replace(erasing=finished(m.erasing, stamp, author))
        )
    await profile.refresh()
    return (await profile.records.scope.count([_tombstones(stamp)]))[0]


async def erase_author_in_namespace(
    whole: ProfileContext, open_profile: Callable[[ProfileRef], ProfileContext], author: str, stamp: Stamp
) -> int:
    catalog, name = whole.catalog, whole.ref.namespace

    # Even if it is unknown: the write that creates it may be waiting on another partition.
    def begin(_: str, stored: NamespaceRecord | None) -> NamespaceRecord:
        namespace = stored or NamespaceRecord(id=name, exists=False)
        return namespace.replace(erasing=begun(namespace.erasing, stamp, author))

    await catalog.update(NamespaceRecord, [name], begin)
    await mark_in_namespace(whole, author, stamp)
    await catalog.scope.refresh()
    count = 0
    async for entries in catalog.pages(ProfileRecord, tags.namespace(name)):
        for entry in entries:
            count += await _erase_if_present(open_profile(ProfileRef(name, entry.name)), author, stamp)
    await catalog.update(
        NamespaceRecord, [name], lambda _, n: n and n.replace(erasing=finished(n.erasing, stamp, author))
    )
    return count


async def finish_erasing_authors(profile: ProfileContext, markers: Markers) -> None:
    """The profile's own unfinished erasures, and its part in those of its namespace."""
    for author, stamp in markers.erasing.items():
        await erase_author(profile, author, stamp)
    for author, stamp in markers.erasing_in_namespace.items():
        await _erase_if_present(profile, author, stamp)


async def _erase_if_present(profile: ProfileContext, author: str, stamp: Stamp) -> int:
    """A profile that the person never wrote in gets no marker of its own."""
    await ensure_migrated(profile)
    await profile.refresh()
    present, erased = await profile.records.scope.count([Where("message", [author]), _tombstones(stamp)])
    return await erase_author(profile, author, stamp) if present or erased else 0


async def _sweep(profile: ProfileContext, author: str, stamp: Stamp) -> None:
    await ensure_migrated(profile)
    await profile.refresh()
    # What an earlier attempt deleted has lost the author's tag, and its memories may not have gone.
    own = _tombstones(stamp)
    async for stale in profile.records.pages(
        MessageRecord, tags.DUE_RECOVERY, after=own.after, before=own.before
    ):
        await propagate_changes(profile, stale)

    def erase(message: MessageRecord) -> MessageRecord | None:
        covered = author in author_tags(message) and message.arrival <= stamp
        return tombstone_of(message, stamp).replace(stale=True) if covered else None

    after, more = None, True
    while more:
        page, more = await profile.records.batch(MessageRecord, author, limit=PAGE_MESSAGES, after=after)
        latest = await profile.records.update_existing(page, erase)
        await propagate_changes(profile, [message for message in latest.values() if message.stale])
        after = page[-1].position if page else None


def _tombstones(stamp: Stamp) -> Where:
    """Those of one write stand together, since they have no time but its stamp."""
    start = sortable(0) + stamp
    return Where("message", after=start, before=f"{start}~")
