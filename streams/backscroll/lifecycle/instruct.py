"""Sets the operator's instructions for a profile or a namespace."""

from backscroll.memories.catalog import create_namespace, new_entry
from backscroll.memories.context import ProfileContext
from backscroll.memories.instructions import is_newer
from backscroll.memories.markers import read_markers
from backscroll.store.catalog_records import Instructions, NamespaceRecord, ProfileRecord


async def set_instructions(profile: ProfileContext, change: Instructions) -> None:
    deleted = (await read_markers(profile)).profile
    if change.at > deleted and change.text:
        await create_namespace(profile, change.at)

    def note(_: str, stored: ProfileRecord | None) -> ProfileRecord | None:
        if not (stored or change.text):
            return None
        entry = stored or new_entry(profile.ref, change.at).replace(empty=True)
        return entry.replace(instructions=change) if is_newer(change, entry.instructions, deleted) else None

    await profile.catalog.update(ProfileRecord, [profile.ref.scope], note)


async def set_namespace_instructions(profile: ProfileContext, change: Instructions) -> None:
    def note(namespace: NamespaceRecord) -> NamespaceRecord | None:
        newer = is_newer(change, namespace.instructions, namespace.erased_until)
        return namespace.replace(instructions=change) if newer else None

    await profile.catalog.update_existing([await create_namespace(profile, change.at)], note)
