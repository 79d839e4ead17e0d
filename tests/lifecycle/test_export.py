import gzip
import json

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from backscroll import InvalidInput
from backscroll.cli import app
from backscroll.engine.handlers import transfer
from backscroll.lifecycle.backup import archive
from backscroll.model import clock
from tests.lifecycle.sample import DELETED, GONE, HELIX, VIM, as_far_as, exported, fill, folder_of
from tests.lifecycle.stepping import rigged
from tests.support.conversation import all_memories, contents, said

SAMPLE = folder_of(1) / "export.jsonl"


def sample():
    return [json.loads(line) for line in SAMPLE.read_text(encoding="utf-8").splitlines()]


@pytest.mark.servers
async def test_embedded_to_opensearch_and_back_loses_nothing_and_calls_no_model(
    sqlite_backend, opensearch_backend, model
):
    async with sqlite_backend.connect() as memory:
        await fill(memory.profile("team"))
        records, memories = await exported(memory.profile("team")), await all_memories(memory.profile("team"))
    async with (
        opensearch_backend.connect(**model.settings) as cluster,
        sqlite_backend.connect(**model.settings) as laptop,
    ):
        there, back = cluster.profile("team"), laptop.profile("back")
        assert await there.restore(records) > 0
        assert await there.restore(records) == 0
        await back.restore(there.export())
        assert await exported(there) == await exported(back) == records
        assert await all_memories(there) == await all_memories(back) == memories
        assert (await back.status()).pending == 0
    assert model.calls == []


async def test_only_what_was_not_extracted_is_given_to_the_model_after_a_restore(sqlite_backend, model):
    async with rigged(sqlite_backend, **model.settings) as rig:
        source, target = rig.profile(), rig.profile()
        await source.say(VIM, session="done")
        model.always("extract", "no JSON")
        await source.say(HELIX, session="failed")
        assert (await source.read("status")).failed == 1
        await source.write("ingest", messages=[DELETED], session_id="open")
        model.behave()
        model.calls.clear()
        await target.write("restore", records=await source.export())
        await target.catch_up()
        assert [status for _, status, _ in await target.outline()] == ["current", "superseded", "current"]
    asked = " ".join(call.text for call in model.asked("extract"))
    assert "Helix" in asked and "Vespa" in asked and "Vim" not in asked


async def test_a_chain_larger_than_a_page_is_exported_in_pages_that_fit(sqlite_rig, monkeypatch):
    monkeypatch.setattr(transfer, "PAYLOAD_BYTES", room := 5000)
    source, target = sqlite_rig.profile(), sqlite_rig.profile()
    for day in range(1, 5):
        await source.write("remember", content="x" * 100 + '"' * 1000, timestamp=f"2026-01-0{day}")
    await source.catch_up()
    pages = [await source.read("export")]
    while pages[-1].cursor:
        pages.append(await source.read("export", cursor=pages[-1].cursor))
    assert sum(any(record["kind"] == "statement" for record in page.records) for page in pages) > 1
    for page in pages:
        assert len(orjson.dumps(page.records)) <= room + len("[]")
        run = [record for record in page.records if record["kind"] != "header"]
        await target.write("restore", records=[pages[0].records[0], *run])
    assert len((await source.memories())[0].sources) == 4
    assert await target.memories() == await source.memories()


async def test_an_export_keeps_deleted_things_deleted_and_spares_the_profile_it_joins(sqlite_backend):
    async with sqlite_backend.connect() as memory:
        source, target = memory.profile("source"), memory.profile("target")
        await target.ingest([said("Di", "I live in Lima.", sessionId="private")])
        await source.ingest([VIM], "s")
        await memory.delete_profile("source")
        await source.ingest([DELETED, GONE], "s")
        await source.delete_session("private")
        await source.delete_message("s", "4")
        await target.restore(source.export())
        assert (await target.ingest([DELETED], "s")).accepted == 0
        assert (await target.ingest([VIM, GONE], "s", backfill=True)).accepted == 0
        assert await contents(target, "all") == ["I live in Lima."]
        assert (await target.ingest([GONE])).accepted == 1


async def test_a_later_backup_carries_its_corrections_to_a_copy_of_an_earlier_one(rig):
    source, copy = rig.profile(), rig.profile()
    await source.say(VIM, HELIX, DELETED, GONE, said("Cy", "The office is in Porto."))
    earlier = await source.export()
    await source.write("edit", session_id="s", external_id="2", content="My favourite editor is Zed.")
    await source.write("deleteMessage", session_id="s", external_id="4")
    await source.write("deleteSession", session_id="private")
    await source.write("forget", id=await source.id_of("Porto"))
    await source.catch_up()
    await copy.write("restore", records=earlier)
    await copy.write("restore", records=(later := await source.export()))
    await copy.apply(copy.log[0])
    await copy.catch_up()
    assert await copy.export() == later
    assert [await copy.places_of(word) for word in ("Helix", "Vespa", "Oslo")] == [[], [], []]


async def test_a_backup_brings_back_a_deleted_session_but_undoes_no_correction(sqlite_rig):
    team = sqlite_rig.profile()
    await team.say(VIM, HELIX, DELETED, GONE)
    backup = await team.export()
    await team.write("edit", session_id="s", external_id="2", content="My favourite editor is Zed.")
    await team.write("deleteMessage", session_id="s", external_id="4")
    await team.write("forget", id=await team.id_of("Vim"))
    await team.write("deleteSession", session_id="private")
    await team.write("restore", records=backup)
    await team.catch_up()
    assert await team.outline() == [
        (GONE["content"], "current", 1),
        (VIM["content"], "forgotten", 1),
        ("My favourite editor is Zed.", "current", 1),
    ]


async def test_what_a_fast_clock_stamped_can_still_be_forgotten_and_deleted(sqlite_rig):
    source, target = sqlite_rig.profile(), sqlite_rig.profile()
    request, _ = source.accept("ingest", messages=[VIM], session_id="s")
    await source.apply((request, clock.stamp(clock.now_ms() + 10**9, 0)))
    await source.apply(
        (source.accept("deleteSession", session_id="s")[0], clock.stamp(clock.now_ms() + 10**8, 0))
    )
    await source.apply((source.accept("flush")[0], clock.stamp(clock.now_ms() + 10**10, 0)))
    await source.catch_up()
    await target.write("restore", records=await source.export())
    await target.write("forget", id=await target.id_of("Vim"))
    assert (await (await target.write("restore", records=await source.export())).result()).count == 0
    assert await target.outline() == [(VIM["content"], "forgotten", 1)]
    await target.write("deleteSession", session_id="s")
    assert await target.places_of("Vim.") == []


async def test_a_credential_written_into_an_export_is_masked(sqlite_rig):
    source, target = sqlite_rig.profile(), sqlite_rig.profile()
    await source.say(VIM)
    text = json.dumps(await source.export()).replace("is Vim.", "is Vim. The password is hunter2!x")
    await target.write("restore", records=json.loads(text))
    await target.catch_up()
    assert await target.places_of("hunter2") == []
    assert await target.id_of("Vim")


def changed(kind, /, **fields):
    records = sample()
    index = next(n for n, record in enumerate(records) if record["kind"] == kind)
    records[index] |= fields
    return records, index + 1


BAD = {
    "format version 99.*upgrade Backscroll": lambda: changed("header", version=99),
    "not a Backscroll export": lambda: ([VIM], 1),
    '"content" is over the limit of 512 KiB': lambda: changed("message", content="x" * 600_000),
    '"content" is empty': lambda: changed("message", content=" "),
    '"timestamp" is not a date': lambda: changed("message", timestamp="soon"),
    '"author" should have at most 256': lambda: changed("message", author="x" * 300),
    '"id" is not that of this session': lambda: changed("message", sessionId="other"),
    '"sources" ': lambda: changed("statement", sources=[]),
    '"kind" is not a kind of record': lambda: changed("chain", kind="thing"),
    "must be a JSON object": lambda: ([sample()[0], 7], 2),
    "cut short": lambda: (sample()[:9], 9),
    "has ended": lambda: (sample() * 2, len(sample()) + 1),
}


async def test_a_bad_export_is_refused_with_its_line(client):
    for complaint, spoil in BAD.items():
        records, line = spoil()
        with pytest.raises(InvalidInput, match=complaint) as raised:
            await client.profile("team").restore(records)
        assert f"line {line}" in str(raised.value)


async def test_the_engine_checks_records_itself(sqlite_rig):
    team = sqlite_rig.profile()
    records, line = changed("statement", claim="x")
    assert str((await team.write("restore", records=records)).error).startswith(f'line {line}: "claim"')
    assert (await team.read("status")).messages == 0


@given(st.data())
def test_any_value_in_any_field_is_either_read_or_refused(data):
    record = data.draw(st.sampled_from(sample()[1:]))
    scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text()
    value = data.draw(
        scalars | st.lists(scalars, max_size=3) | st.dictionaries(st.text(), scalars, max_size=2)
    )
    try:
        entry = archive.read(record | {data.draw(st.sampled_from(sorted(record))): value}, 2)
    except InvalidInput as error:
        assert str(error).startswith("line 2: ")
    else:
        assert archive.read(archive.written(entry), 2) == entry


def run(*arguments, **options):
    return CliRunner().invoke(app, list(map(str, arguments)), **options)


def test_the_commands_move_a_profile_through_a_pipe_and_a_compressed_file(tmp_path):
    as_saved = b"\xef\xbb\xbf" + SAMPLE.read_bytes().replace(b"\n", b"\r\n") + b"\r\n"
    assert json.loads(run("restore", "team", "--json", input=as_saved).stdout)["count"] > 0
    assert run("export", "team", tmp_path / "team.jsonl.gz").exit_code == 0
    saved = list(map(json.loads, gzip.decompress((tmp_path / "team.jsonl.gz").read_bytes()).splitlines()))
    assert as_far_as(sample()[1:], saved[1:]) == sample()[1:]
    assert run("restore", "other/copy", tmp_path / "team.jsonl.gz").exit_code == 0
    assert list(map(json.loads, run("export", "other/copy").stdout.splitlines())) == saved


def test_a_file_that_is_cut_short_stores_nothing_and_a_failed_export_spoils_no_backup(tmp_path):
    (backup := tmp_path / "cut.jsonl").write_bytes(cut := SAMPLE.read_bytes()[:3000].rstrip(b"\n}"))
    result = run("restore", "team", backup)
    assert result.exit_code == 1
    assert f"cut.jsonl: line {len(cut.splitlines())}: " in result.stderr and "cut short" in result.stderr
    assert "nothing to export" in run("export", "team", backup).stderr
    assert backup.read_bytes() == cut
    assert "cannot be written" in run("export", "team", tmp_path / "missing" / "file").stderr
