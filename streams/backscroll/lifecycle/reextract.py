"""Gives a model the messages that were extracted by rule."""

from backscroll.lifecycle.propagate import propagate_changes, recover_on_failure
from backscroll.memories.context import ProfileContext
from backscroll.model.clock import Stamp
from backscroll.model.limits import PAGE_ITEMS
from backscroll.store import tags
from backscroll.store.records import MessageRecord


async def queue_for_model(profile: ProfileContext, stamp: Stamp) -> int:
    """Drops their memories, but for the forgotten ones, and opens their windows again. Returns how many."""

    def queue(message: MessageRecord) -> MessageRecord | None:
        is_earlier = max(message.revision, message.restored, message.reread) < stamp
        if message.modelled or message.stale or not message.chunk or not is_earlier:
            return None
        return message.reopen().replace(reread=stamp, stale=True, exported_revision="")

    await profile.refresh()
    count = 0
    with recover_on_failure(profile):
        async for page in profile.records.pages(MessageRecord, tags.SAID, size=PAGE_ITEMS):
            stored = await profile.records.update_existing(page, queue)
            queued = [message for message in stored.values() if message.reread == stamp]
            await propagate_changes(profile, [message for message in queued if message.stale], scrub=False)
            count += sum(not message.chunk for message in queued)
            profile.wake("window")
    return count
