import pytest

from backscroll import Unavailable
from backscroll.store.catalog_records import NamespaceRecord
from backscroll.store.collection import PART_RECORDS, Collection

THREE_PARTS = [f"n{number:04}" for number in range(2 * PART_RECORDS + 1)]


@pytest.fixture
def records(scope):
    return Collection(scope)


def named(names):
    return [NamespaceRecord(id=name) for name in names]


async def test_a_save_in_parts_tells_which_records_were_written(records):
    await records.save(named(THREE_PARTS[1::2]))
    written = await records.save(named(THREE_PARTS))
    assert written == list((await records.get(NamespaceRecord, THREE_PARTS[::2])).values())


async def test_a_save_fails_if_an_earlier_part_does(records, monkeypatch):
    write = records.scope.write

    async def refuse_the_first(puts):
        if puts[0].document.id == THREE_PARTS[0]:
            raise Unavailable("the disk is full")
        return await write(puts)

    monkeypatch.setattr(records.scope, "write", refuse_the_first)
    with pytest.raises(Unavailable, match="full"):
        await records.save(named(THREE_PARTS))
