import pytest

from backscroll import Unavailable
from backscroll.store import collection
from backscroll.store.collection import Collection
from backscroll.store.records import NamespaceRecord


@pytest.fixture
def records(scope, monkeypatch):
    monkeypatch.setattr(collection, "PART_RECORDS", 2)
    return Collection(scope)


def named(names):
    return [NamespaceRecord(id=name) for name in names]


async def test_a_save_in_parts_tells_which_records_were_written(records):
    await records.save(named("bd"))
    written = await records.save(named("abcde"))
    assert written == list((await records.get(NamespaceRecord, "ace")).values())


async def test_a_save_fails_if_an_earlier_part_does(records, monkeypatch):
    write = records.scope.write

    async def refuse_the_first(puts):
        if puts[0].document.id == "a":
            raise Unavailable("the disk is full")
        return await write(puts)

    monkeypatch.setattr(records.scope, "write", refuse_the_first)
    with pytest.raises(Unavailable, match="full"):
        await records.save(named("abc"))
