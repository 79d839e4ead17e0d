"""Finds in the catalog the work that no write announces: migrations, retention, unfinished erasures."""

import asyncio
from collections.abc import AsyncIterator, Callable

from backscroll.backoff import exponential, retry
from backscroll.engine.stages import Stages
from backscroll.lifecycle.erase_author import erase_author_in_namespace
from backscroll.lifecycle.migrate import is_outdated
from backscroll.memories.retention import LOOK_AHEAD_SECONDS
from backscroll.model.errors import Unavailable
from backscroll.model.ids import ProfileRef
from backscroll.store import tags
from backscroll.store.catalog_records import NamespaceRecord, ProfileRecord
from backscroll.store.collection import Collection
from backscroll.store.interface import FORMAT_VERSION, Where

UPKEEP_SECONDS = LOOK_AHEAD_SECONDS / 2


async def wake_for_upkeep(stages: Stages, owns: Callable[[ProfileRef], bool]) -> None:
    """For a worker. A namespace's unfinished erasure needs none: its record is delivered again."""
    for profiles in (_outdated(stages.catalog), _retaining(stages.catalog)):
        async for ref in profiles:
            if owns(ref):
                stages.recover.wake(ref)


async def keep_up(stages: Stages) -> None:
    """For an embedded engine, until it is cancelled. It migrates a profile only once that is used."""

    async def look() -> None:
        async for ref in _retaining(stages.catalog):
            stages.recover.wake(ref)
        async for namespaces in stages.catalog.pages(NamespaceRecord, tags.DUE_RECOVERY):
            for namespace in namespaces:
                whole = stages.profile(ProfileRef.whole(namespace.id))
                for author, stamp in (namespace.erasing or {}).items():
                    await erase_author_in_namespace(whole, stages.profile, author, stamp)

    while True:
        await retry(look, {Unavailable: exponential(1, UPKEEP_SECONDS)})
        await asyncio.sleep(UPKEEP_SECONDS)


async def profiles_tagged(catalog: Collection, *within: str) -> AsyncIterator[ProfileRef]:
    async for entries in catalog.pages(ProfileRecord, *within):
        for entry in entries:
            yield ProfileRef(entry.namespace, entry.name)


async def _retaining(catalog: Collection) -> AsyncIterator[ProfileRef]:
    async for ref in profiles_tagged(catalog, tags.RETAINING):
        yield ref
    async for namespaces in catalog.pages(NamespaceRecord, tags.RETAINING):
        for namespace in namespaces:
            async for ref in profiles_tagged(catalog, tags.namespace(namespace.id)):
                yield ref


async def _outdated(catalog: Collection) -> AsyncIterator[ProfileRef]:
    await catalog.scope.refresh()
    # An older release's entries have no tag to be found by, so the catalog is read only if there are some.
    listed, current = await catalog.scope.count(
        [Where("profile"), Where("profile", [tags.format_version(FORMAT_VERSION)])]
    )
    if current < listed:
        async for entries in catalog.pages(ProfileRecord):
            for entry in filter(is_outdated, entries):
                yield ProfileRef(entry.namespace, entry.name)
