"""The stage that finishes the repairs and sweeps that a crash interrupted."""

from backscroll.lifecycle.erase import sweep
from backscroll.lifecycle.propagate import propagate_changes
from backscroll.memories.context import ProfileContext
from backscroll.memories.materialise import materialise
from backscroll.store import tags
from backscroll.store.records import ChainRecord, MarkerRecord, MessageRecord


async def recover(profile: ProfileContext) -> float | None:
    """Returns 0 if there may be more, else None."""
    await profile.refresh()
    for marker in (markers := await profile.records.scan(MarkerRecord, tags.DUE_RECOVERY)):
        await sweep(profile, marker)
    await propagate_changes(profile, messages := await profile.records.scan(MessageRecord, tags.DUE_RECOVERY))
    if chains := await profile.records.scan(ChainRecord, tags.DUE_RECOVERY):
        await materialise(profile, chains, scrub=False)
        await profile.records.scope.scrub()
    return 0 if markers or messages or chains else None
