"""Removes what a writer left in a profile that was deleted under it, if it died before it looked again.

Such a profile is not in the catalog and its name is erased, so no stage can be woken for it.
"""

from backscroll.memories.markers import PROFILE
from backscroll.store import tags
from backscroll.store.catalog_records import ProfileRecord
from backscroll.store.collection import Collection
from backscroll.store.records import (
    ChainRecord,
    ChunkRecord,
    MarkerRecord,
    MemoryRecord,
    MessageRecord,
    ResendRecord,
)

ORPHAN_TAGS = (tags.REVISED, *map(tags.status, ("current", "superseded", "forgotten")))
"""Every page of a chain, and every memory, has one of these."""


async def drop_orphans(records: Collection, catalog: Collection, scope: str) -> None:
    marker = await records.one(MarkerRecord, PROFILE)
    if marker is None:
        return
    await records.scope.refresh()
    for kind in (ResendRecord, MemoryRecord, MessageRecord, ChunkRecord, ChainRecord):
        async for page in records.pages(kind):
            # A new writer lists the profile first. If it changes one of these later, the removal fails.
            if await catalog.one(ProfileRecord, scope):
                return
            await records.remove([record for record in page if record.accepted <= marker.accepted])
    await records.scope.scrub()
    if marker.unswept:
        await records.save([marker.replace(unswept=False)])
    await records.scope.refresh()
