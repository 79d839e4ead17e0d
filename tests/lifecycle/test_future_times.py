"""A time that lies far ahead outranks nothing that is said afterwards."""

from datetime import UTC, datetime, timedelta

from backscroll.lifecycle.migrate import ensure_migrated
from backscroll.model import clock
from backscroll.store.catalog_records import ProfileRecord
from tests.support.conversation import said

TYPO = said("Ana", "The office is in Porto.", "2062-01-05", "1")
MOVED = "The office is in Lisbon."


async def test_a_message_from_the_future_pins_no_fact_and_the_receipt_says_so(team):
    soon = said("Bo", "I like chess.", (datetime.now(UTC) + timedelta(hours=14)).isoformat())
    receipt = await team.ingest([TYPO, soon])
    assert (receipt.accepted, receipt.redated) == (2, 1)
    assert (await team.remember(MOVED)).status == "current"


async def test_an_edit_from_the_future_pins_no_wording(sqlite_rig):
    profile = sqlite_rig.profile()
    await profile.say(TYPO | {"editedAt": "2062-01-06"})
    await profile.write("edit", session_id="s", external_id="1", content=MOVED)
    await profile.catch_up()
    assert await profile.outline() == [(MOVED, "current", 1)]


async def test_a_time_that_an_older_release_believed_is_corrected_by_migration_and_by_restore(
    sqlite_rig, monkeypatch
):
    profile, copy = sqlite_rig.profile(), sqlite_rig.profile()
    with monkeypatch.context() as older:
        older.setattr(clock, "AHEAD_MS", 100 * 365 * clock.DAY_MS)
        await profile.say(TYPO)
        await profile.say(said("Ana", MOVED, None))
    assert (MOVED, "superseded", 1) in await profile.outline()

    await copy.write("restore", records=await profile.export())
    await profile.context.catalog.update(ProfileRecord, [profile.ref.scope], lambda _, e: e.replace(format=1))
    await ensure_migrated(profile.context)
    for corrected in (profile, copy):
        assert (MOVED, "current", 1) in await corrected.outline()
