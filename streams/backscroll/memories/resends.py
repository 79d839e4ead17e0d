"""Keeps a message that was sent again after its session's deletion, but was applied before it.

That takes two partitions, or two processes. The copy is then a duplicate and writes no message, so one
small record notes the duplicates of a write. The deleter reads those between its marker and its sweep.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from backscroll.memories.context import ProfileContext
from backscroll.model.clock import Stamp, stamp_ms
from backscroll.model.ids import digest
from backscroll.store import tags
from backscroll.store.records import MessageRecord, ResendRecord


async def note_resends(profile: ProfileContext, resent: Iterable[tuple[MessageRecord, Stamp]]) -> None:
    """Takes stored messages, each with a later write that would have stored the same."""
    sessions: dict[str, dict[str, tuple[Stamp, Stamp]]] = defaultdict(dict)
    for message, stamp in resent:
        sessions[message.session_id][message.id] = stamp, message.revision
    # Named by its first message, so that a transcript that is sent at every turn keeps to one record.
    named = {digest("resend", next(iter(messages))): session for session, messages in sessions.items()}

    def note(id: str, stored: ResendRecord | None) -> ResendRecord | None:
        record = stored or ResendRecord(id=id, session_id=named[id])
        known = record.messages
        news = {key: sent for key, sent in sessions[named[id]].items() if sent > known.get(key, ("", ""))}
        if not news:
            return None
        return record.replace(messages=known | news, accepted=max(record.accepted, max(news.values())[0]))

    await profile.records.update(ResendRecord, named, note, assume={})


async def keep_resent(
    profile: ProfileContext, sessions: Sequence[str], after: Stamp, covers: Callable[[MessageRecord], bool]
) -> None:
    """Accepts anew what a deletion at `after` covers and a later write sent, in these sessions or in all."""
    await profile.refresh()
    within = [[tags.session(session_id) for session_id in sessions]] if sessions else []
    async for page in profile.records.pages(ResendRecord, *within, after=after, size=16):
        # The latest of each message wins.
        sent = dict(sorted(entry for record in page for entry in record.messages.items()))
        await _renew(profile, sent, covers)


async def _renew(
    profile: ProfileContext, sent: dict[str, tuple[Stamp, Stamp]], covers: Callable[[MessageRecord], bool]
) -> None:
    def renew(id: str, stored: MessageRecord | None) -> MessageRecord | None:
        stamp, revision = sent[id]
        if stored is None or stored.revision != revision or not covers(stored):
            return None
        return None if covers(renewed := _as_new(stored, stamp)) else renewed

    await profile.records.update(MessageRecord, sent, renew)
    for stage in ("mend", "window", "embed"):
        profile.wake(stage)


def _as_new(message: MessageRecord, stamp: Stamp) -> MessageRecord:
    """As if that write had been the first: what was done to the message before it is undone."""
    ms = stamp_ms(stamp)
    return message.replace(
        accepted=stamp,
        arrival=stamp,
        revision=stamp,
        said_at=ms if message.said_at == stamp_ms(message.arrival) else message.said_at,
        forgotten=tuple(hidden for hidden in message.forgotten if hidden.at >= ms),
        forgotten_at=message.forgotten_at if (message.forgotten_at or 0) >= ms else None,
        chunk="",
        embedded="",
        stale=True,
        home="",
        exported_revision="",
    )
