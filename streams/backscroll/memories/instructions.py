"""The operator's instructions for extraction. The latest stand, in whatever order the changes are applied."""

from backscroll.model.clock import Stamp
from backscroll.store.catalog_records import Instructions, NamespaceRecord, ProfileRecord


def instructions_of(
    entry: ProfileRecord | None, namespace: NamespaceRecord | None, deleted: Stamp
) -> str | None:
    """The profile's own, or else its namespace's. A deletion takes the settings with it."""
    own = _text(entry.instructions, deleted) if entry else None
    return own or (_text(namespace.instructions, namespace.erased_until) if namespace else None)


def is_newer(change: Instructions, stored: Instructions | None, deleted: Stamp) -> bool:
    return change.at > max(deleted, stored.at if stored else "")


def after_deletion(stored: Instructions | None, deleted: Stamp) -> Instructions | None:
    return stored if stored and stored.at > deleted else None


def _text(stored: Instructions | None, deleted: Stamp) -> str | None:
    return left.text if (left := after_deletion(stored, deleted)) else None
