"""How long a profile keeps what was said, as it follows from its own settings and its namespace's.

Every change of a setting is kept, with its stamp. So what has once been past retention stays past it,
and the order in which the changes are applied does not matter.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from backscroll.model.clock import DAY_MS, Stamp, now_ms, sortable, stamp_ms
from backscroll.store import tags
from backscroll.store.catalog_records import NamespaceRecord, ProfileRecord, RetentionChange
from backscroll.store.interface import Where
from backscroll.store.records import MessageRecord

LOOK_AHEAD_SECONDS = 2 * 3600
"""A profile gets a timer if a message expires within this long. Later ones are found by the upkeep."""

LIVE = (tags.SAID, tags.REMEMBERED)


@dataclass(frozen=True)
class Retention:
    days: int | None = None
    """In force now."""
    reached: int | None = None
    """The latest horizon of the earlier settings."""

    def horizon(self, now: int | None = None) -> int | None:
        """What was said before this is past retention. None if nothing is."""
        if self.days is None:
            return self.reached
        moving = (now or now_ms()) - self.days * DAY_MS
        return moving if self.reached is None else max(moving, self.reached)

    def is_past(self, message: MessageRecord, now: int | None = None) -> bool:
        horizon = self.horizon(now)
        return horizon is not None and not message.deleted and message.said_at < horizon

    def ends_soon(self, messages: Iterable[MessageRecord]) -> bool:
        soon = now_ms() + LOOK_AHEAD_SECONDS * 1000
        return self.days is not None and any(self.is_past(message, soon) for message in messages)

    def past(self, now: int | None = None) -> Where | None:
        """Finds the messages that are still to be erased."""
        horizon = self.horizon(now)
        return None if horizon is None else Where("message", [LIVE], before=sortable(horizon))


def retention_of(entry: ProfileRecord | None, namespace: NamespaceRecord | None, deleted: Stamp) -> Retention:
    """`deleted` is the profile's last deletion, which took its settings with it."""
    own = [(change, True) for change in (entry.retention if entry else ()) if change.at > deleted]
    shared = [(c, False) for c in namespace.retention if c.at > namespace.erased_until] if namespace else []
    days: dict[bool, int | None] = {True: None, False: None}
    horizons = []
    for change, is_own in sorted(own + shared, key=lambda pair: pair[0].at):
        # A setting that ended before the profile's first message erased nothing of it.
        had_messages = entry and not entry.empty and deleted < entry.accepted < change.at
        if had_messages and (ended := days[True] or days[False]):
            horizons.append(stamp_ms(change.at) - ended * DAY_MS)
        days[is_own] = change.days
    return Retention(days[True] or days[False], max(horizons, default=None))


def with_change(
    changes: Sequence[RetentionChange], new: RetentionChange, deleted: Stamp
) -> tuple[RetentionChange, ...] | None:
    """None if it changes nothing, as when it is replayed, or a program sets the same at every start."""
    kept = [change for change in changes if change.at > deleted]
    earlier = [change.days for change in kept if change.at <= new.at]
    if new.at <= deleted or new.days == (earlier[-1] if earlier else None):
        return None
    return tuple(sorted([*kept, new], key=lambda change: change.at))
