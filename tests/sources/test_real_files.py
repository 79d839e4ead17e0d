"""What the programs that write these formats really write."""

import json
import tracemalloc
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backscroll.sources import json_stream
from backscroll.sources.reader import Skip

CASES = Path(__file__).parent / "cases"
CHAT = "WhatsApp Chat with Club.txt"


@pytest.mark.parametrize(
    ("case", "texts"),
    [
        ("chatgpt-one-bad-node", ["My bike is green.", "A fine colour."]),
        ("chatgpt-zip-uploads/export.zip", ["Summarise these reviews."]),
        ("claude-ai-export", ["I grow tomatoes on the balcony."]),
        ("claude-code-midturn", ["Tidy the imports.", "Never touch the vendor folder.", "Done."]),
        ("discord-forward", ["See below.", "Forwarded:\n> The tournament starts at noon on Saturday."]),
        ("lone-surrogate/session.jsonl", ["The ferry leaves at seven \ufffd", "Noted."]),
        ("half-emoji/chat.json", ["The kiln is hot \ufffd", "Good."]),
        ("slack-block-fields", ["Incident 7\nOwner: Cy\nCause: expired certificate"]),
        ("slack-share", ["Forwarded from Cy:\n> The depot closes at six."]),
        ("telegram-rich", ["The hall is booked for the ninth."]),
        ("whatsapp-marked-content", ["Hallo", "Der Ersatzschlüssel liegt unter dem blauen Topf."]),
        (
            "whatsapp-ios-poll",
            [
                "Morning",
                "POLL:\nWhich day for the picnic?\nOPTION: Saturday (4 votes)\nOPTION: Sunday (1 vote)",
            ],
        ),
    ],
)
def test_all_that_was_said_is_read_and_nothing_else(read, case, texts):
    found = read(CASES / case)
    assert (found.texts, found.problems) == (texts, [])


@pytest.mark.parametrize(
    ("case", "said"),
    [
        ("json-foreign-export", ["Hugo 2020-09-13 12:27", "Iris 2020-09-13 12:26"]),
        ("json-name-author", ["Ida 2026-01-01 10:00", "Per 2026-01-01 10:01"]),
        ("csv-buddhist-year", ["Nok 2025-03-25 09:05"]),
        ("whatsapp-arabic-marks", ["سامر 2025-03-25 21:05", "ليلى 2025-03-26 08:10"]),
        ("whatsapp-buddhist-year", ["Nok 2025-03-25 09:05", "Ton 2025-03-26 10:15"]),
        ("whatsapp-old-header", ["Nuno 2015-03-24 17:03", "Rita 2015-03-24 17:04"]),
        (
            "whatsapp-day-periods",
            [
                f"{who} 2025-03-25 {at}"
                for who, at in [("Jule", "10:05"), ("Arne", "12:10"), ("Jule", "15:05"), ("Mats", "21:05")]
            ],
        ),
    ],
)
def test_authors_and_times_are_kept(read, case, said):
    assert [f"{m.author} {m.timestamp:%Y-%m-%d %H:%M}" for m in read(CASES / case).messages] == said


@pytest.mark.parametrize(
    "opening",
    [
        "14.03.2025 ÖS 9:05 -",
        "2025-03-14, 21 h 05 -",
        "[2025-03-14, 21 h 05 min 00 s]",
        "21:05, 14/03/2025 -",
        "[9:05 CH, 14/03/2025]",
        "14.03.25 г., 21:05 ч. -",
        "14/3/25, 9:05 de la noche -",
        "14/3/25, रात 9:05 -",
        "14/3/25, 9:05 μ.μ. -",
        "2025년 3월 14일 오후 9:05 -",
        "2025/3/14 晚上9:05 -",
        "14/3/2568 21:05 น. -",
        "Mar 14, 2025, 9:05 PM -",
        "3/14/25, 9:05:00 PM:",
    ],
)
def test_a_whatsapp_header_is_read_in_any_language(read_text, opening):
    found = read_text(CHAT, f"{opening} Ana: hello\n{opening} Bo: hi")
    assert (found.texts, set(found.times)) == (["hello", "hi"], {"2025-03-14T21:05:00+00:00"})


def test_a_whatsapp_time_that_is_not_understood_is_named_and_not_glued(read_text):
    lines = ["14/3/25, 9:05 - Ana: We meet", "15/3/25, 9:00 sharp - at the park", "14/3/25, 9:06 zz - Bo: no"]
    found = read_text(CHAT, "\n".join([*lines, "1404/1/5, 9:05 - Cy: hello"]))
    assert found.texts == ["We meet\n15/3/25, 9:00 sharp - at the park"]
    assert found.problems == [
        f'{CHAT}:3: the time of day in "14/3/25, 9:06 zz" is not understood',
        f"{CHAT}:4: the year 1404 is of neither the common nor the Buddhist era",
    ]


def test_a_place_and_a_caption_on_ios_are_not_notices(read_text):
    found = read_text(
        CHAT,
        "[14/3/25, 9:05:00] Ana: \u200eLocation: https://maps.example/?q=1,2\n"
        "\u200e[14/3/25, 9:06:00] Ana: \u200e<attached: 1.jpg>\nThe gate\n"
        "[14/3/25, 9:07:00] Ana: \u200eMissed voice call\n",
    )
    assert (found.texts, found.skipped) == (
        ["Location: https://maps.example/?q=1,2", "The gate"],
        {Skip.NOTICE: 1},
    )


def test_a_document_sent_in_a_chat_is_not_read_as_history(read, tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr(CHAT, "14/3/25, 9:05 - Ana: hello")
        archive.writestr("reviews.csv", "name,comment\nStranger,I live in Oslo.")
    found = read(tmp_path / "export.zip")
    assert (found.texts, "attachment" in found.notes[0]) == (["hello"], True)


def test_every_line_that_an_open_quote_swallows_is_named(read):
    found = read(CASES / "csv-open-quote/chat.csv")
    assert found.texts == ["See you there."]
    assert [problem.split(":")[1] for problem in found.problems] == ["2", "3", "4"]


def test_fields_that_may_hold_an_author_or_a_time_are_named(read_text):
    found = read_text("chat.json", '[{"content": "Hello", "wer": "Ana", "wann": "heute"}]')
    assert '"wer", "wann"' in found.notes[0]
    assert read_text("chat.json", '[{"content": "Hello", "role": "user"}]').notes == []


def test_metas_bytes_are_read_as_the_text_they_spell(read_text):
    sent = {"sender_name": "In\xc3\xaas", "timestamp_ms": 1600000000000}
    found = read_text("message_1.json", json.dumps({"messages": [{**sent, "content": "caf\xc3\xa9"}, sent]}))
    assert (found.messages[0].author, found.texts, found.skipped) == ("Inês", ["café"], {Skip.NO_TEXT: 1})


def test_a_bad_chatgpt_message_costs_only_itself(read_text):
    [export] = json.loads((CASES / "chatgpt-one-bad-node/conversations.json").read_bytes())
    export["mapping"]["a1"]["message"]["create_time"] = "soon"
    found = read_text("conversations.json", json.dumps([export]))
    assert (len(found.texts), len(found.problems)) == (2, 1)


def test_claude_gives_the_live_branch_without_its_reasoning(read_text):
    def turn(uuid, parent, sender, *content):
        return {
            "uuid": uuid,
            "parent_message_uuid": parent,
            "sender": sender,
            "text": "…",
            "content": content,
        }

    turns = [
        turn("1", "0", "human", {"type": "text", "text": "Rain?"}),
        turn("2", "1", "assistant", {"type": "text", "text": "Yes."}),
        turn("3", "1", "assistant", {"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "No."}),
        {"uuid": "4", "parent_message_uuid": "3"},
    ]
    found = read_text("conversations.json", json.dumps([{"uuid": "c", "chat_messages": turns}]))
    assert [(m.role, m.content) for m in found.messages] == [("user", "Rain?"), ("assistant", "No.")]
    assert (found.skipped, len(found.problems)) == ({Skip.BRANCH: 1}, 1)


def test_slack_names_its_bots_and_channels(read):
    [reminder] = read(CASES / "slack-slackbot").messages
    assert (reminder.role, reminder.author) == ("assistant", "Slackbot")
    assert reminder.metadata == {"channel": "#general"}
    build = read(CASES / "slack-edited-app").messages[0]
    assert (build.author, build.content) == ("Slack app", "Build 0\nResult\nBranch: main")


def test_the_odd_parts_of_a_slack_export_cost_only_themselves(read, tmp_path):
    said = {"type": "message", "ts": "1700000000.000100", "bot_id": "B1", "text": "hello"}
    days = {"general": [said, {**said, "subtype": "hologram"}], "FC:F01:Plan": [said]}
    for name, day in days.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "2023-11-14.json").write_text(json.dumps(day))
    (tmp_path / "channels.json").write_text('[{"id": "C1", "name": "general"}]')
    (tmp_path / "users.json").write_text('[{}, {"id": "U1", "name": "pager", "profile": {"bot_id": "B1"}}]')
    found = read(tmp_path)
    assert ([m.author for m in found.messages], len(found.problems)) == (["pager"], 1)
    assert (found.skipped, '"hologram"' in found.notes[0]) == ({Skip.UNKNOWN: 1, Skip.FILE_COMMENT: 1}, True)
    assert len(read(tmp_path, private=True).messages) == 2


def test_telegrams_polls_tables_and_escapes_are_read(read_text):
    def plain(text):
        return {"type": "plain", "text": text}

    poll = {"question": ["Which ", {"type": "bold", "text": "day"}], "answers": [{"text": "Friday"}]}
    joined = {"type": "concat", "text": [plain("Two "), {"type": "bold", "text": plain("oars")}]}
    table = {"type": "table", "rows": [{"cells": [{"text": plain("Bo")}, {"text": joined}]}]}
    parts = [
        {"poll": poll},
        {"rich_message": {"blocks": [table]}},
        {"text": "a\x1bb"},
        {"type": "unsupported"},
    ]
    chat = {"id": 1, "messages": [{"id": n, "from_id": "user1", **part} for n, part in enumerate(parts)]}
    found = read_text("result.json", json.dumps(chat).replace("\\u001b", "\\x1B"))
    assert found.texts == ["Which day\n- Friday", "Bo | Two oars", "a\x1bb"]
    assert found.skipped == {Skip.UNKNOWN: 1}


def test_a_reply_names_what_it_answers(read, read_text, samples):
    assert [m.reply_to for m in read(samples / "discord.json").messages] == [None, "101", "102", None]
    assert read(samples / "telegram.json").messages[1].reply_to == "2"
    opening, reply, _ = read(samples / "slack").messages
    assert reply.reply_to == opening.external_id
    assert read_text("chat.csv", "id,reply to,text\n2,1.0,yes").messages[0].reply_to == "1"


@given(st.lists(st.sampled_from(["\\", "u", "d83d", "\ud83d", "\ude00", "😀", "é", '"'])), st.integers(1, 30))
def test_escapes_are_read_wherever_the_pieces_are_cut(read, tmp_path_factory, parts, size):
    text, path = "".join(["x", *parts]), tmp_path_factory.getbasetemp() / "escapes.json"
    path.write_text(json.dumps([{"content": text}]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_stream, "_PIECE_BYTES", size)
        assert read(path).texts == [text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")]


def test_deep_nesting_is_refused_in_little_memory(read_text):
    tracemalloc.start()
    found = read_text("deep.json", "[" * 20_000 + "]" * 20_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.problems == ["deep.json:1: is nested more than 200 levels deep"]
    assert peak < 20 * 2**20


def test_a_huge_string_is_refused_before_it_is_all_read(read, tmp_path):
    with zipfile.ZipFile(tmp_path / "huge.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("chat.json", b'[{"content": "' + b"a" * 40 * 2**20)
    assert read(tmp_path / "huge.zip").problems[0].endswith("holds a value over the limit of 32 MiB")


async def test_half_a_character_costs_the_client_neither_a_batch_nor_a_question(client):
    profile = client.profile("team")
    assert (await profile.ingest([{"content": "The kiln is hot \ud83d", "author": "\ude00"}])).accepted == 1
    assert "hot \ufffd" in (await profile.recall("Is the kiln hot? \ud83d")).candidates[0].content
