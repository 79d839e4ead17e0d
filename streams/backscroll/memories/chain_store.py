"""Reads and changes chains, so that nothing else need know that a long one is stored in pages."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from backscroll.memories.excerpts import Excerpt
from backscroll.memories.pages import cut, order_of, pages_around
from backscroll.store import tags
from backscroll.store.collection import Collection
from backscroll.store.records import ChainRecord, Page
from backscroll.tasks import map_in_slices

Places = Mapping[str, Sequence[str]]
"""For each chain, the orders of the statements that matter. A chain that is left out is read whole."""

log = logging.getLogger(__name__)


async def read_chains(
    records: Collection, ids: Iterable[str], around: Places | None = None
) -> dict[str, ChainRecord]:
    """Those that exist, in real time. Change them with `update_chains`."""
    heads = await records.get(ChainRecord, ids)
    return {e.head.id: e.chain for e in await read_excerpts(records, heads.values(), around or {})}


async def chains_citing(records: Collection, message_ids: Iterable[str], *required: str) -> list[ChainRecord]:
    """The chains that cite these messages and have those tags, as of the last refresh.

    Of a long one, only the memories that cite the messages can be relied on, and those next to them.
    """
    wanted = set(message_ids)
    found = await records.scan(ChainRecord, *required, [tags.cites(id) for id in wanted])
    around: dict[str, list[str]] = defaultdict(list)
    for record in found:
        if record.pages or record.page_of:
            citing = (s for s in record.statements if any(source.id in wanted for source in s.sources))
            around[record.page_of or record.id] += map(order_of, citing)
    short = [record for record in found if (record.page_of or record.id) not in around]
    return [*short, *(await read_chains(records, around, around)).values()]


async def read_excerpts(records: Collection, heads: Iterable[ChainRecord], around: Places) -> list[Excerpt]:
    """A head that another writer has taken a page from is read again, and its excerpt has the newer one."""
    excerpts: list[Excerpt] = []
    todo = list(heads)
    while todo:
        wanted = {head.id: _pages_to_read(head, around.get(head.id)) for head in todo}
        found = await records.get(ChainRecord, (page.id for pages in wanted.values() for page in pages))
        torn = {id for id, pages in wanted.items() if any(page.id not in found for page in pages)}
        latest = await records.get(ChainRecord, torn)
        heads, todo = todo, []
        for head in heads:
            if head.id in torn:
                if (newer := latest.get(head.id) or ChainRecord(id=head.id)).token != head.token:
                    todo.append(newer)
                    continue
                # Refusing would also keep the rest of the chain from ever being erased.
                log.error("chain %s names a page that is not in the store", head.id)
            read = {
                page.id: found[page.id].statements if page.id in found else () for page in wanted[head.id]
            }
            excerpts.append(Excerpt.of(head, read))
    return excerpts


def _pages_to_read(head: ChainRecord, orders: Sequence[str] | None) -> Sequence[Page]:
    if not head.pages or orders is None or head.recheck or head.merged or head.pending_deletion:
        return head.pages
    return pages_around(head, [*orders, *map(order_of, head.statements)])


async def update_chains(
    records: Collection,
    ids: Iterable[str],
    change: Callable[[str, ChainRecord | None], ChainRecord | None],
    *,
    adding: Places | None = None,
) -> dict[str, ChainRecord]:
    """`Collection.update` for chains. Returns their heads, for `materialise`.

    `change` gets all the statements, unless `adding` says that it only adds some, and where.
    """
    around = dict(adding or {})
    latest: dict[str, ChainRecord] = {}
    read: dict[str, Excerpt] = {}
    again: list[str] = []

    def attempt(id: str) -> ChainRecord | None:
        before = read.get(id) or Excerpt.of(ChainRecord(id=id), {})
        if (changed := change(id, before.chain if before.head.token else None)) is None:
            if before.head.token:
                latest[id] = before.head
            return None
        after = before.changed_to(changed)
        if around.get(id) and before.renumbers(after, min(around[id])):
            del around[id]
            again.append(id)
            return None
        return after.head

    todo = list(dict.fromkeys(ids))
    while todo:
        stored = await records.get(ChainRecord, todo)
        read = {e.head.id: e for e in await read_excerpts(records, stored.values(), around)}
        heads = [head for head in await map_in_slices(attempt, todo) if head]
        latest |= {head.id: head for head in await records.save(heads)}
        todo, again = [*again, *(head.id for head in heads if head.id not in latest)], []
    return latest


async def save_clean(records: Collection, heads: Sequence[ChainRecord]) -> tuple[set[str], bool]:
    """Stores heads whose memories are published, with what they have too much of in new pages.

    Returns the ids of those that no other writer had changed, and whether pages had to be taken back.
    """
    await _remove(records, [id for head in heads for id in head.opened])
    cuts = [cut(head.replace(dirty=False, recheck=False, opened=())) for head in heads]
    pages = [page for _, new in cuts for page in new]
    await records.save(pages)
    # A digest for each memory would grow with the chain.
    clean = [head.replace(published={}) if head.pages else head for head, _ in cuts]
    needed = {head.id for head in clean if not head.is_empty or head.retired or head.merged or head.verdicts}
    kept = await records.save([head for head in clean if head.id in needed])
    gone = await records.remove([head for head in clean if head.id not in needed])
    done = {head.id for head in [*kept, *gone]}
    return done, await drop_unnamed(records, [page for page in pages if page.page_of not in done])


async def heads_of(records: Collection, found: Sequence[ChainRecord]) -> list[ChainRecord]:
    """The heads among these documents, and those of the pages among them."""
    heads = {record.id: record for record in found if not record.page_of}
    heads |= await records.get(ChainRecord, (record.page_of for record in found if record.page_of))
    return list(heads.values())


async def drop_unnamed(records: Collection, found: Sequence[ChainRecord]) -> bool:
    """Removes the pages among these that no head names, and says if there were any.

    A writer stores a page before it names it, so the head must have been clean since these were stored.
    """
    pages = [record for record in found if record.page_of]
    named = {page.id for head in await heads_of(records, pages) for page in head.pages}
    await _remove(records, unnamed := [page.id for page in pages if page.id not in named])
    return bool(unnamed)


async def _remove(records: Collection, page_ids: Sequence[str]) -> None:
    while pages := list((await records.get(ChainRecord, page_ids)).values()):
        if len(await records.remove(pages)) == len(pages):
            return
