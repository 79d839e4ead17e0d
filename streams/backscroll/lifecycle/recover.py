"""The stage that finishes the repairs and sweeps that a crash interrupted."""

from backscroll.lifecycle.erase import sweep
from backscroll.lifecycle.propagate import repair
from backscroll.memories.context import Workspace
from backscroll.memories.materialise import settle
from backscroll.store import tags
from backscroll.store.records import ChainRecord, MarkerRecord, MessageRecord


async def mend_turn(profile: Workspace) -> float | None:
    """Returns 0 if there may be more, else None."""
    await profile.refresh()
    for marker in (markers := await profile.records.scan(MarkerRecord, tags.DUE_MEND)):
        await sweep(profile, marker)
    await repair(profile, messages := await profile.records.scan(MessageRecord, tags.DUE_MEND))
    if chains := await profile.records.scan(ChainRecord, tags.DUE_MEND):
        await settle(profile, chains, scrub=False)
        await profile.records.scope.scrub()
    return 0 if markers or messages or chains else None
