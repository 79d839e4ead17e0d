"""Files that release 0.1.0 misread, imported again.

`version-1.jsonl` is what that release stored for them: `backscroll ingest` of each path in `MISREAD`, then
`backscroll export`.
"""

import json
from pathlib import Path

import pytest

from backscroll import Message
from backscroll.pipeline import former_ids

HERE = Path(__file__).parent
MISREAD = [
    HERE / "cases" / name
    for name in (
        *("csv-buddhist-year", "half-emoji", "json-foreign-export", "json-name-author", "json-same-words"),
        *("slack-block-fields", "slack-edited-app", "whatsapp-day-periods", "whatsapp-buddhist-year"),
        *("chatgpt-one-bad-node", "discord-forward", "lone-surrogate", "whatsapp-marked-content"),
    )
]
GLUED = "Der Kuchen ist bestellt.\n25.03.25, 12:10 mittags - Arne: Ich hole ihn ab."


async def stored(profile):
    return [record async for record in profile.export() if record["kind"] == "message"]


async def said(profile):
    fields = ("sessionId", "role", "author", "content")
    return sorted(tuple(str(record.get(name)) for name in fields) for record in await stored(profile))


async def find(profile, content):
    [record] = [record for record in await stored(profile) if record["content"] == content]
    return record


@pytest.fixture
async def upgraded(memory):
    profile = memory.profile("upgraded")
    await profile.restore(map(json.loads, (HERE / "version-1.jsonl").read_bytes().splitlines()))
    return profile


@pytest.fixture(scope="module")
def messages(read):
    return read(*MISREAD).messages


async def test_a_second_import_gains_what_was_missed_and_doubles_nothing(memory, upgraded, messages):
    fresh = memory.profile("fresh")
    await fresh.ingest(messages, wait=False)
    await upgraded.ingest(messages)
    assert await said(upgraded) == await said(fresh)
    assert (await find(upgraded, "So am I."))["timestamp"].startswith("2026-01-01")
    assert (await find(upgraded, "The meeting is on Friday."))["timestamp"].startswith("2025-03-25")
    current = [memory.content for memory in (await upgraded.list(limit=100)).memories]
    assert [sum(city in text for text in current) for city in ("Oslo", "Bergen")] == [1, 1]
    assert (await upgraded.ingest(messages, wait=False)).accepted == 0


async def test_messages_that_were_one_record_are_all_stored_whatever_the_batches(upgraded, messages):
    for message in messages:
        if message.content in ("Der Kuchen ist bestellt.", "Ich hole ihn ab.", "Agreed."):
            assert (await upgraded.ingest([message], wait=False)).accepted == 1
    assert GLUED not in [record["content"] for record in await stored(upgraded)]


async def test_what_was_deleted_under_its_old_id_stays_deleted(upgraded, messages):
    for content in (GLUED, "I live in Oslo.", "Incident 7"):
        record = await find(upgraded, content)
        assert await upgraded.delete_message(record["sessionId"], record["id"])
    await upgraded.ingest(messages, wait=False)
    everything = str(await said(upgraded))
    assert [word for word in ("Kuchen", "hole ihn", "Oslo", "Incident") if word in everything] == []
    assert "Bergen" in everything


async def test_what_was_forgotten_or_edited_under_its_old_id_stays_so(upgraded, messages):
    [memory] = [each for each in (await upgraded.list(limit=100)).memories if "Bergen" in each.content]
    await upgraded.forget(memory.id)
    for content in ("The meeting is on Friday.", "Incident 7"):
        record = await find(upgraded, content)
        await upgraded.edit_message(record["sessionId"], record["externalId"], "Edited.", wait=False)
    await upgraded.ingest(messages)
    assert "Bergen" not in str((await upgraded.recall("Who lives in Bergen?")).candidates)
    assert [each[-1] for each in await said(upgraded)].count("Edited.") == 2
    assert "Friday" not in str(await said(upgraded))


async def test_the_first_import_sent_again_does_not_bring_its_misreadings_back(upgraded, messages):
    first = await stored(upgraded)
    await upgraded.ingest(messages, wait=False)
    corrected = await said(upgraded)
    await upgraded.ingest(first, wait=False)
    assert await said(upgraded) == corrected


async def test_a_deletion_during_the_second_import_reaches_the_new_reading(client, monkeypatch):
    profile, old = client.profile("team"), Message(content="I live in Oslo.", session_id="s")
    await profile.ingest([old], wait=False)
    store = former_ids.store_deduplicated

    async def after_a_deletion(context, *arguments, **options):
        await store(context, [former_ids.tombstone_record(old.id_in("s"), "s", arguments[0][0].accepted)])
        return await store(context, *arguments, **options)

    monkeypatch.setattr(former_ids, "store_deduplicated", after_a_deletion)
    await profile.ingest([{**dict(old), "author": "Ida", "former_id": old.id_in("s")}], wait=False)
    assert await said(profile) == []


async def test_a_former_id_does_not_reach_into_another_session(client):
    profile, secret = client.profile("team"), Message(content="Kept.", session_id="private")
    await profile.ingest([secret], wait=False)
    await profile.ingest([{"content": "Other.", "formerId": secret.id_in("private")}], "general", wait=False)
    assert [each[-1] for each in await said(profile)] == ["Other.", "Kept."]
