"""Sets how long messages are kept, and erases those that are past that. Reads hide them meanwhile."""

from backscroll.lifecycle.propagate import propagate_changes
from backscroll.memories.catalog import create_namespace, new_entry
from backscroll.memories.context import ProfileContext
from backscroll.memories.markers import read_markers
from backscroll.memories.retention import LIVE, LOOK_AHEAD_SECONDS, Retention, with_change
from backscroll.model.clock import DAY_MS, from_ms, now_ms, sortable, stamp_now
from backscroll.model.filters import Filter, Seal
from backscroll.pipeline.message_records import tombstone_of
from backscroll.store import tags
from backscroll.store.catalog_records import NamespaceRecord, ProfileRecord, RetentionChange
from backscroll.store.interface import Where
from backscroll.store.records import MessageRecord

STEP_MESSAGES = 1000
# In a busy profile some message expires every moment, and each erasure rewrites a full-text index.
PAUSE_SECONDS = 60


async def set_retention(profile: ProfileContext, change: RetentionChange) -> None:
    deleted = (await read_markers(profile)).profile
    if change.at > deleted and change.days:
        await create_namespace(profile, change.at)

    def note(_: str, stored: ProfileRecord | None) -> ProfileRecord | None:
        entry = stored or new_entry(profile.ref, change.at).replace(empty=True)
        changes = with_change(entry.retention, change, deleted)
        return entry.replace(retention=changes) if changes else None

    await profile.catalog.update(ProfileRecord, [profile.ref.scope], note)


async def set_namespace_retention(profile: ProfileContext, change: RetentionChange) -> None:
    def note(namespace: NamespaceRecord) -> NamespaceRecord | None:
        changes = with_change(namespace.retention, change, namespace.erased_until)
        return namespace.replace(retention=changes) if changes else None

    await profile.catalog.update_existing([await create_namespace(profile, change.at)], note)


async def within_retention(profile: ProfileContext, retention: Retention, where: Seal | None) -> Seal | None:
    """The filter, with a `since` that hides what has yet to be erased. Mostly there is nothing to hide."""
    past = retention.past()
    # A message is erased before its memories are.
    if past is None or not any(
        await profile.records.scope.count([past, Where("message", [tags.DUE_RECOVERY])])
    ):
        return where
    given = Filter.model_construct(**dict(where or ()))
    horizon = from_ms(retention.horizon() or 0)
    return given.model_copy(update={"since": max(horizon, given.since or horizon)})


async def erase_expired(profile: ProfileContext, retention: Retention) -> float | None:
    """Takes one bounded step. Returns the seconds until the next is due, if that is soon."""
    if (horizon := retention.horizon()) is None:
        return None
    expired, more = await profile.records.batch(
        MessageRecord, LIVE, limit=STEP_MESSAGES, before=sortable(horizon)
    )
    if expired:
        await _erase(profile, expired, retention)
    if more:
        return 0
    oldest = await profile.records.scan(MessageRecord, LIVE, limit=1)
    if not oldest or retention.days is None:
        return None
    seconds = (oldest[0].said_at + retention.days * DAY_MS - now_ms()) / 1000
    return max(seconds + 1, PAUSE_SECONDS if expired else 1) if seconds < LOOK_AHEAD_SECONDS else None


async def _erase(profile: ProfileContext, expired: list[MessageRecord], retention: Retention) -> None:
    def erase(message: MessageRecord) -> MessageRecord | None:
        if not retention.is_past(message):
            return None
        # An edit or a later version could bring back one that has an external id. Any other is named by its
        # words, which may be said again.
        return tombstone_of(message, stamp).replace(stale=True, transient=not message.external_id)

    stamp = stamp_now()
    latest = await profile.records.update_existing(expired, erase)
    await propagate_changes(profile, [message for message in latest.values() if message.stale])
