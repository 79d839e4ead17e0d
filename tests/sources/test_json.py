import gzip
import json
import tracemalloc
from contextlib import ExitStack
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backscroll.model.message import session_from_opening
from backscroll.sources.history import History
from backscroll.sources.reader import Options, Skip

GOOD = '{"content": "one"}'


@pytest.mark.parametrize("name", ["team.json", "team.jsonl"])
@pytest.mark.parametrize(
    "save",
    [
        lambda data: data,
        gzip.compress,
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
        lambda data: b"\n" + data.replace(b"\n", b"\n\n").rstrip(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(read_text, samples, name, save):
    found = read_text("saved", save((samples / name).read_bytes()))
    assert found.names == [("general", "1"), ("general", "2")]
    assert (found.messages[0].author, found.times[0]) == ("Inês", "2026-04-15T09:30:00-03:00")
    assert found.problems == []


@given(
    st.lists(st.text(min_size=1).filter(str.strip), min_size=1, max_size=4),
    st.sampled_from([None, 0, 2]),
    st.booleans(),
)
def test_any_text_survives_every_layout(read, tmp_path_factory, texts, indent, escaped):
    path = tmp_path_factory.getbasetemp() / "layout"
    messages = [{"content": text} for text in texts]
    for documents in ([messages], [{"messages": messages}], messages):
        dumped = (json.dumps(each, indent=indent, ensure_ascii=escaped) for each in documents)
        path.write_text("\n".join(dumped), encoding="utf-8")
        assert read(path).texts == texts


@given(st.binary(max_size=30), st.integers(0, 3000), st.data())
def test_damage_anywhere_is_reported_rather_than_raised(read, samples, tmp_path_factory, junk, at, data):
    sample = data.draw(st.sampled_from(sorted(path for path in samples.iterdir() if path.is_file())))
    whole = sample.read_bytes()
    path = tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(whole[: at % len(whole)] + junk + whole[at % len(whole) + 3 :])
    assert all(problem.startswith(f"{path}:") for problem in read(path).problems)


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (b'{"content": "x", "timestamp": "soon"}', '"timestamp" is not a date: "soon"'),
        (b'{"content": "x"', "is not valid JSON"),
        (b"hello", "is not valid JSON"),
        (b'{"text": "x"}', '"content" is required'),
        (b"7", "the value must be a JSON object"),
        (b'{"content": "caf\xe9"}', "is not UTF-8 text"),
    ],
)
@pytest.mark.parametrize("line", [1, 2, 3])
def test_a_bad_line_is_named_and_costs_only_itself(read_text, bad, reason, line):
    lines = [GOOD.encode()] * 2
    lines.insert(line - 1, bad)
    found = read_text("chat.jsonl", b"\n".join(lines))
    assert found.texts == ["one", "one"]
    [problem] = found.problems
    assert problem.startswith(f"chat.jsonl:{line}: {reason}")


def test_a_bad_member_of_an_array_is_named_by_the_line_it_starts_on(read_text):
    found = read_text("chat.json", f'[\n{GOOD},\n{{\n"content": 5\n}},\n{GOOD}\n]')
    assert found.texts == ["one", "one"]
    assert found.problems == ['chat.json:3: "content" should be a valid string']


@pytest.mark.parametrize("opening", ["[", '{"messages": ['])
def test_a_file_cut_short_gives_what_it_holds(read_text, opening):
    found = read_text("chat.json", f"{opening}\n{GOOD},\n{GOOD}")
    assert found.texts == ["one", "one"]
    assert found.problems == ["chat.json:3: is not valid JSON: the file ends too soon"]


def test_broken_json_is_not_taken_for_csv(read_text):
    found = read_text("chat.json", '// saved\n{\n"text": "",\n"id": 1\n}')
    assert (found.messages, found.problems[0][:30]) == ([], "chat.json:1: is not valid JSON")


def test_a_bad_byte_in_a_document_is_named_and_what_came_before_is_kept(read_text):
    found = read_text("chat.json", b'[\n{"content": "one"},\n{"content": "caf\xe9 noir"}\n]')
    assert found.texts == ["one"]
    assert found.problems == ["chat.json:3: is not valid JSON: invalid bytes in UTF8 string"]


def test_a_long_line_is_not_cut_inside_a_character(read_text):
    text = "語" * 50_000
    assert read_text("chat.json", f'[{{"content": "{text}"}}]').texts == [text]


def test_utf16_is_refused_by_name(read_text):
    found = read_text("chat.json", GOOD.encode("utf-16"))
    assert found.problems == ["chat.json:1: is not UTF-8 text; save the file as UTF-8"]


def test_a_damaged_gzip_is_reported(read_text):
    assert "cut short" in read_text("chat.gz", gzip.compress(GOOD.encode())[:-9]).problems[0]


def test_each_transcript_gets_the_session_that_the_client_would_derive(read_text):
    chats = [
        [{"role": "system", "content": "Help."}, {"content": word}, {"content": "more"}] for word in "ab"
    ]
    found = read_text("chats.jsonl", "\n".join(json.dumps({"messages": chat}) for chat in chats))
    first, second = session_from_opening(found.messages[:3]), session_from_opening(found.messages[3:])
    assert first != second
    assert [message.session_id for message in found.messages] == [first] * 3 + [second] * 3


def test_the_session_option_yields_to_the_file(read_text):
    found = read_text("chat.jsonl", f'{GOOD}\n{{"content": "b", "sessionId": "own"}}', session="given")
    assert found.names == [("given", None), ("own", None)]


def test_content_parts_and_tool_calls_are_read(read_text):
    call = {"type": "function", "function": {"name": "weather", "arguments": "{}"}}
    transcript = [
        {"role": "user", "content": [{"type": "text", "text": "Rain?"}, {"type": "image_url"}]},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "user", "content": [{"type": "tool_result", "content": "dry"}]},
        {"role": "assistant", "content": None},
        {"type": "reasoning", "summary": []},
    ]
    found = read_text("chat.json", json.dumps(transcript))
    assert [(m.role, m.content) for m in found.messages] == [
        ("user", "Rain?"),
        ("tool", "weather({})"),
        ("tool", "dry"),
    ]
    assert found.skipped == {Skip.NO_TEXT: 1, Skip.TOOL: 1}


def test_the_timezone_applies_only_where_the_file_has_none(read_text):
    times = ["2026-07-01T09:00:00", "2026-07-01T09:00:00-03:00", 1782896400]
    text = json.dumps([{"content": "x", "timestamp": time} for time in times])
    assert read_text("chat.json", text, zone=ZoneInfo("Europe/Lisbon")).times == [
        "2026-07-01T09:00:00+01:00",
        "2026-07-01T09:00:00-03:00",
        "2026-07-01T10:00:00+01:00",
    ]


def test_memory_does_not_grow_with_the_file(tmp_path):
    path = tmp_path / "large.json"
    path.write_text(json.dumps({"messages": [{"content": "word " * 2000}] * 2000, "sessionId": "last"}))
    tracemalloc.start()
    with ExitStack() as resources:
        history = History([str(path)], resources, Options(), None, pytest.fail)
        count = sum(message.session_id == "last" for message in history.messages())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 2000
    assert peak < path.stat().st_size / 4
