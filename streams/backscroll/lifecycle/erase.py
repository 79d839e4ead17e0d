"""Deletes a session or a profile: a marker first, and then a sweep of what it covers."""

from backscroll.lifecycle.propagate import propagate_to_tagged, recover_on_failure
from backscroll.memories.catalog import unregister
from backscroll.memories.context import ProfileContext
from backscroll.memories.markers import drop_erased, mark_deleted, read_markers
from backscroll.memories.resends import keep_resent
from backscroll.model.clock import Stamp
from backscroll.store import tags
from backscroll.store.interface import Where
from backscroll.store.records import ChainRecord, MarkerRecord, MessageRecord


async def erase(profile: ProfileContext, session_id: str | None, stamp: Stamp) -> None:
    """Deletes a session, or with None the profile."""
    with recover_on_failure(profile):
        await sweep(profile, await mark_deleted(profile, session_id, stamp))


async def sweep(profile: ProfileContext, marker: MarkerRecord) -> None:
    """Erases what the marker of a deleted session or profile covers."""
    if not marker.unswept:
        return
    within = [] if marker.session_id is None else [tags.session(marker.session_id)]
    scope = profile.records.scope
    if marker.accepted:
        sessions = [] if marker.session_id is None else [marker.session_id]
        await keep_resent(profile, sessions, marker.accepted, lambda m: m.accepted <= marker.accepted)
        await scope.sweep(Where("message", within, accepted_until=marker.accepted))
        await scope.sweep(Where("resend", within, accepted_until=marker.accepted))
    if marker.inherited:
        await profile.refresh()
        async for messages in profile.records.pages(MessageRecord, *within):
            await drop_erased(
                profile, messages, await read_markers(profile, (m.session_id for m in messages))
            )
    await propagate_to_tagged(profile, within)
    if marker.session_id is None and marker.accepted:
        await _drop_markers(profile, marker)
        await unregister(profile, marker.accepted)
    await scope.scrub()
    await profile.records.save([marker.replace(unswept=False)])
    await profile.refresh()


async def _drop_markers(profile: ProfileContext, deletion: MarkerRecord) -> None:
    """The profile's marker makes the earlier ones needless, and those of sessions hold their names."""

    def is_needless(marker: MarkerRecord) -> bool:
        written = max(marker.accepted, marker.inherited.restored if marker.inherited else "")
        is_deletion = marker.session_id is not None or bool(marker.author) or marker.erasing is not None
        return is_deletion and written < deletion.accepted

    await profile.refresh()
    async for markers in profile.records.pages(MarkerRecord):
        await profile.records.remove(list(filter(is_needless, markers)))
    async for chains in profile.records.pages(ChainRecord):
        await profile.records.remove([chain for chain in chains if chain.is_empty and not chain.dirty])
