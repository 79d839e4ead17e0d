"""Export and restore."""

from contextlib import aclosing
from typing import Any

import orjson

from backscroll.batching import Batch
from backscroll.engine.dispatch import Call, handles
from backscroll.engine.paging import from_cursor, to_cursor
from backscroll.lifecycle.backup import archive
from backscroll.lifecycle.backup import export as exporting
from backscroll.lifecycle.backup import restore as restoring
from backscroll.model.errors import InvalidInput
from backscroll.model.limits import PAGE_ITEMS, PAYLOAD_BYTES
from backscroll.model.requests import Export, Restore
from backscroll.model.results import Changed, ExportPage


@handles(Export)
async def export(call: Call, request: Export) -> ExportPage:
    page: Batch[dict[str, Any]] = Batch(PAYLOAD_BYTES, PAGE_ITEMS)
    last = from_cursor(request.cursor) or ""
    async with aclosing(exporting.entries(call.profile, last)) as entries:
        async for bookmark, entry in entries:
            record = archive.written(entry)
            if not page.add(record, len(orjson.dumps(record)) + 1):
                return ExportPage(records=page.items, cursor=to_cursor(last))
            last = bookmark
    return ExportPage(records=page.items)


@handles(Restore)
async def restore(call: Call, request: Restore) -> Changed:
    if not request.records:
        raise InvalidInput('"records" is empty; it must open with the header of the export')
    entries = [archive.read(record, line) for line, record in enumerate(request.records, 1)]
    return Changed(count=await restoring.restore(call.profile, entries, call.stamp))
