"""Namespaces, and the profiles in them."""

from backscroll.engine.dispatch import Call, handles
from backscroll.engine.paging import cut_page, from_cursor
from backscroll.lifecycle.erase import erase
from backscroll.memories.catalog import create_namespace
from backscroll.memories.instructions import after_deletion
from backscroll.model import requests
from backscroll.model.clock import from_ms, stamp_ms
from backscroll.model.errors import AlreadyExists, NotFound
from backscroll.model.ids import DEFAULT_NAMESPACE, ProfileRef, digest
from backscroll.model.results import Done, Namespace, NamespacePage, ProfilePage
from backscroll.store import tags
from backscroll.store.catalog_records import NamespaceRecord, ProfileRecord
from backscroll.store.interface import Where


@handles(requests.CreateNamespace)
async def create(call: Call, _: requests.CreateNamespace) -> Namespace:
    record = await create_namespace(call.profile, call.stamp)
    if record.accepted != call.stamp or record.id == DEFAULT_NAMESPACE:
        raise AlreadyExists(f'the namespace "{record.id}" exists')
    return _present(record)


@handles(requests.GetNamespace)
async def get(call: Call, _: requests.GetNamespace) -> Namespace:
    return _present(await _find(call))


@handles(requests.DeleteNamespace)
async def delete(call: Call, _: requests.DeleteNamespace) -> Done:
    catalog, stamp = call.services.catalog, call.stamp

    def mark(name: str, stored: NamespaceRecord | None) -> NamespaceRecord | None:
        record = stored or NamespaceRecord(id=name, exists=False)
        left = after_deletion(record.instructions, stamp)
        return record.replace(erased_until=stamp, instructions=left) if record.erased_until < stamp else None

    # Marked even if it is unknown: the write that creates it may be waiting on another partition.
    await catalog.update(NamespaceRecord, [call.profile.ref.namespace], mark)
    record = await _find(call)
    await catalog.scope.refresh()
    async for entries in catalog.pages(ProfileRecord, tags.namespace(record.id)):
        for entry in entries:
            await erase(call.stages.profile(ProfileRef(entry.namespace, entry.name)), None, stamp)
    # It stays listed until here, so that a deletion that was interrupted can be asked for again.
    await catalog.scope.refresh()
    if await catalog.scope.count([Where("profile", [tags.namespace(record.id)])]) == [0]:
        await catalog.update(
            NamespaceRecord,
            [record.id],
            lambda _, n: n.replace(exists=False) if n and n.accepted <= stamp else None,
        )
    return Done(found=True)


@handles(requests.ListNamespaces)
async def list_namespaces(call: Call, request: requests.ListNamespaces) -> NamespacePage:
    catalog, after = call.services.catalog, from_cursor(request.cursor)
    await catalog.scope.refresh()
    found = (
        {DEFAULT_NAMESPACE: NamespaceRecord(id=DEFAULT_NAMESPACE)}
        if (after or "") < DEFAULT_NAMESPACE
        else {}
    )
    async for records in catalog.pages(NamespaceRecord, after=after):
        found |= {record.id: record for record in records if record.exists}
        if len(found) > request.limit + 1:
            break
    page, cursor = cut_page([found[name] for name in sorted(found)], request.limit)
    return NamespacePage(namespaces=[_present(record) for record in page], cursor=cursor)


@handles(requests.ListProfiles)
async def list_profiles(call: Call, request: requests.ListProfiles) -> ProfilePage:
    catalog, within = call.services.catalog, tags.namespace(call.profile.ref.namespace)
    await catalog.scope.refresh()
    found = await catalog.scan(
        ProfileRecord, within, after=from_cursor(request.cursor), limit=request.limit + 1
    )
    page, cursor = cut_page(found, request.limit)
    return ProfilePage(profiles=[entry.name for entry in page], cursor=cursor)


async def _find(call: Call) -> NamespaceRecord:
    name = call.profile.ref.namespace
    record = await call.services.catalog.one(NamespaceRecord, name)
    if record and record.exists:
        return record
    if name == DEFAULT_NAMESPACE:
        return NamespaceRecord(id=name)
    raise NotFound(f'there is no namespace "{name}"')


def _present(record: NamespaceRecord) -> Namespace:
    # `default` is there before anything has been written.
    created = from_ms(stamp_ms(record.accepted) if record.accepted else 0)
    return Namespace(
        id=digest("namespace", record.id), name=record.id, created_at=created, updated_at=created
    )
