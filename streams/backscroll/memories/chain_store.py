"""Reads and changes chains, however they are laid out in the store."""

from collections.abc import Callable, Iterable

from backscroll.store.collection import Collection
from backscroll.store.records import ChainRecord


async def read_chains(records: Collection, ids: Iterable[str]) -> dict[str, ChainRecord]:
    """Those that exist, with all their statements, in real time. Change them with `update_chains`."""
    return await records.get(ChainRecord, ids)


async def update_chains(
    records: Collection, ids: Iterable[str], change: Callable[[str, ChainRecord | None], ChainRecord | None]
) -> dict[str, ChainRecord]:
    """`Collection.update` for chains: `change` gets all the statements.

    What is returned is for `materialise`, and may lack statements that did not change.
    """
    return await records.update(ChainRecord, ids, change)
