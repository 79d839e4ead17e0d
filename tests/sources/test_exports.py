import json
import shutil
import zipfile
from datetime import timedelta

import pytest

from backscroll.model.errors import InvalidInput
from backscroll.sources.formats import Format
from backscroll.sources.reader import Skip


def test_slack_gives_names_readable_text_threads_and_links(read, samples):
    found = read(samples / "slack")
    opening, reply, build = found.messages
    assert (
        opening.content
        == "@here @bo see #general & the plan (https://example.org/a?b=1&c=2), example.org <@U1>"
    )
    assert (opening.author, opening.timestamp.utcoffset()) == ("Ana Reis", timedelta(hours=-3))
    assert found.names[0] == ("slack-C1", "1738587600.000002")
    assert (opening.thread_id, reply.thread_id) == (None, opening.external_id)
    assert reply.edited_at.timestamp() == 1738587700
    assert reply.url.endswith("/archives/C1/p1738587600000003?thread_ts=1738587600.000002&cid=C1")
    assert (build.role, build.author, build.content) == ("assistant", "CI", "Build 7\nPassed")
    assert found.skipped == {Skip.NOTICE: 1, Skip.BOT: 2, Skip.PRIVATE: 1}


def test_slack_direct_messages_are_read_only_when_asked_for(read, samples):
    assert read(samples / "slack", channels=("D1",)).texts == ["I am leaving in May."]
    assert len(read(samples / "slack", private=True).messages) == 4
    assert len(read(samples / "slack", channels=("#general",)).messages) == 3
    with pytest.raises(InvalidInput, match='no channel "random"'):
        read(samples / "slack", channels=("random",))


@pytest.mark.parametrize("nested", [False, True])
def test_a_slack_zip_reads_as_its_folder_does(read, samples, tmp_path, nested):
    where = (samples, "slack") if nested else (samples / "slack",)
    archive = shutil.make_archive(tmp_path / "export", "zip", *where)
    with zipfile.ZipFile(archive, "a") as opened:
        opened.writestr("__MACOSX/general/._2025-02-03.json", b"\xff")
    assert read(archive) == read(samples / "slack")


def test_part_of_a_slack_export_is_refused_with_the_way_out(read, samples):
    assert "--channel" in read(samples / "slack" / "general").problems[0]


def test_discord_follows_replies_to_the_start_of_their_thread(read, samples):
    found = read(samples / "discord.json")
    assert found.texts == [
        "Ask @Ana Reis about the boat :oar:",
        "It is in shed 2.",
        "Thanks",
        "Build 7\nPassed",
    ]
    assert [message.thread_id for message in found.messages] == [None, "101", "101", None]
    assert (found.names[0], found.times[0]) == (("discord-2", "101"), "2025-02-03T10:00:00+01:00")
    assert found.messages[0].url == "https://discord.com/channels/1/2/101"
    assert found.messages[1].edited_at is not None
    assert found.skipped == {Skip.NOTICE: 1, Skip.NO_TEXT: 1}


def test_a_discord_thread_joins_its_channel(read_text, samples):
    export = json.loads((samples / "discord.json").read_bytes())
    export["channel"] = {"id": "77", "type": "GuildPublicThread", "categoryId": "2"}
    found = read_text("thread.json", json.dumps(export))
    assert {(message.session_id, message.thread_id) for message in found.messages} == {("discord-2", "77")}


def test_telegram_keeps_the_zone_links_and_who_was_forwarded(read, samples):
    found = read(samples / "telegram.json")
    assert found.texts == [
        "Read the rules (https://example.org/r) today",
        "Forwarded from Bo:\n> I am captain.",
    ]
    assert (found.names[0], found.times[0]) == (("telegram-42", "2"), "2025-02-03T10:00:00-03:00")
    assert (found.messages[0].edited_at, found.messages[1].thread_id) == (None, "2")
    assert found.skipped == {Skip.NOTICE: 1, Skip.NO_TEXT: 1}


def test_a_whole_telegram_account_gives_every_chat(read_text, samples):
    chat = json.loads((samples / "telegram.json").read_bytes())
    account = {
        "about": "",
        "chats": {"about": "", "list": [chat]},
        "left_chats": {"list": [{**chat, "id": 5}]},
    }
    found = read_text("result.json", json.dumps(account))
    assert [session for session, _ in found.names] == ["telegram-42"] * 2 + ["telegram-5"] * 2


@pytest.mark.parametrize("name", ["discord.json", "telegram.json"])
def test_the_order_of_keys_does_not_matter(read, read_text, samples, name):
    export = json.loads((samples / name).read_bytes())
    assert read_text(name, json.dumps(dict(reversed(export.items())))) == read(samples / name)


def test_chatgpt_gives_only_the_live_branch(read, samples):
    found = read(samples / "chatgpt.json")
    assert found.texts == ["I live in Porto.", "Porto is by the sea."]
    assert (found.names[0], found.times[0]) == (("chatgpt-c1", "c"), "2025-02-03T13:00:00+00:00")
    assert found.skipped == {Skip.NOTICE: 1, Skip.TOOL: 1, Skip.BRANCH: 1}


def test_the_other_files_of_a_chatgpt_zip_are_left_out(read, samples, tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.write(samples / "chatgpt.json", "conversations.json")
        archive.writestr("message_feedback.json", '[{"rating": "thumbsUp", "content": "{}"}]')
        archive.writestr("user.json", '{"id": "user-1"}')
    found = read(tmp_path / "export.zip")
    assert (found.texts, found.problems) == (read(samples / "chatgpt.json").texts, [])


def test_claude_code_gives_only_what_was_said(read, samples):
    found = read(samples / "claude-code.jsonl")
    assert [(m.role, m.content) for m in found.messages] == [("user", "Use tabs."), ("assistant", "I will.")]
    assert found.names == [("s1", "3"), ("s1", "4")]
    assert found.skipped == {Skip.NOTICE: 3, Skip.TOOL: 2}


def test_a_transcript_is_recognised_past_a_bad_first_line(read, read_text, samples):
    found = read_text("cut.jsonl", b'ted"}\n' + (samples / "claude-code.jsonl").read_bytes())
    assert (found.texts, len(found.problems)) == (read(samples / "claude-code.jsonl").texts, 1)


def test_a_folder_gives_every_export_in_it(read, samples):
    assert len(read(samples).messages) == sum(len(read(path).messages) for path in samples.iterdir())


@pytest.mark.parametrize("forced", [each for each in Format if each != Format.CLAUDE_CODE])
def test_a_file_that_is_not_in_the_format_named_is_reported(read_text, forced):
    found = read_text("other.json", '{"colour": "red"}', forced=forced)
    assert (found.messages, len(found.problems)) == ([], 1)


def test_a_missing_path_is_refused_before_anything_is_read(read, samples):
    with pytest.raises(InvalidInput, match=r"nowhere\.json: No such file"):
        read(samples / "team.json", "nowhere.json")


def test_a_slack_link_to_a_private_channel_does_not_name_it(read, tmp_path):
    day = [{"type": "message", "ts": "1700000000.000100", "user": "U1", "text": "see <#G1|> and <#C1|>"}]
    (tmp_path / "general").mkdir()
    (tmp_path / "general" / "2023-11-14.json").write_text(json.dumps(day))
    (tmp_path / "channels.json").write_text(json.dumps([{"id": "C1", "name": "general"}]))
    (tmp_path / "groups.json").write_text(json.dumps([{"id": "G1", "name": "merger"}]))
    assert read(tmp_path).texts == ["see #G1 and #general"]
    assert read(tmp_path, channels=("G1",)).texts == []
