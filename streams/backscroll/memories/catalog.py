"""The list of namespaces and profiles, kept as they are written to and deleted."""

from backscroll.memories.context import ProfileContext
from backscroll.memories.instructions import after_deletion
from backscroll.memories.markers import Markers
from backscroll.model.clock import Stamp
from backscroll.model.ids import ProfileRef
from backscroll.store import tags
from backscroll.store.catalog_records import NamespaceRecord, ProfileRecord
from backscroll.store.interface import FORMAT_VERSION, Where


def new_entry(ref: ProfileRef, stamp: Stamp) -> ProfileRecord:
    return ProfileRecord(
        id=ref.scope, accepted=stamp, namespace=ref.namespace, name=ref.name, format=FORMAT_VERSION
    )


async def register(profile: ProfileContext, markers: Markers, stamp: Stamp) -> None:
    """Makes sure that a profile written at `stamp`, and its namespace, are listed."""
    if stamp <= markers.profile:
        return
    if not markers.namespace_exists:
        await create_namespace(profile, stamp)

    def renew(id: str, stored: ProfileRecord | None) -> ProfileRecord | None:
        # An entry older than the last deletion is about to be removed by it.
        if stored and stored.accepted > markers.profile and not stored.empty:
            return None
        return stored.replace(accepted=stamp, empty=False) if stored else new_entry(profile.ref, stamp)

    scope, entry = profile.ref.scope, markers.entry
    await profile.catalog.update(ProfileRecord, [scope], renew, assume={scope: entry} if entry else {})


async def create_namespace(profile: ProfileContext, stamp: Stamp) -> NamespaceRecord:
    """The namespace's record, which bears `stamp` if that write created it."""

    def create(name: str, stored: NamespaceRecord | None) -> NamespaceRecord | None:
        if stored is None:
            return NamespaceRecord(id=name, accepted=stamp)
        if stored.exists or stamp <= stored.erased_until:
            return None
        return stored.replace(exists=True, accepted=stamp)

    name = profile.ref.namespace
    return (await profile.catalog.update(NamespaceRecord, [name], create))[name]


async def unregister(profile: ProfileContext, stamp: Stamp) -> None:
    """Unlists a profile that was swept until `stamp`, unless it has been written to since."""
    while (entry := await profile.catalog.one(ProfileRecord, profile.ref.scope)) and entry.accepted <= stamp:
        if await profile.records.scope.count([Where("message", [[tags.SAID, tags.REMEMBERED]])]) != [0]:
            return
        if any(change.at > stamp for change in entry.retention) or after_deletion(entry.instructions, stamp):
            return
        # A migration may have noted its progress in the entry meanwhile.
        if await profile.catalog.remove([entry]):
            await profile.catalog.scope.scrub()
            return
