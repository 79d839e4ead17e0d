"""Finds the work that no write announces, from the catalog: profiles that are in an older format."""

from collections.abc import AsyncIterator

from backscroll.lifecycle.migrate import is_outdated
from backscroll.model.ids import ProfileRef
from backscroll.store import tags
from backscroll.store.collection import Collection
from backscroll.store.interface import FORMAT_VERSION, Where
from backscroll.store.records import ProfileRecord

UPKEEP_SECONDS = 3600


async def outdated_profiles(catalog: Collection) -> AsyncIterator[ProfileRef]:
    await catalog.scope.refresh()
    # An older release's entries have no tag to be found by, so the catalog is read only if there are some.
    listed, current = await catalog.scope.count(
        [Where("profile"), Where("profile", [tags.format_version(FORMAT_VERSION)])]
    )
    if current < listed:
        async for entries in catalog.pages(ProfileRecord):
            for entry in filter(is_outdated, entries):
                yield ProfileRef(entry.namespace, entry.name)
