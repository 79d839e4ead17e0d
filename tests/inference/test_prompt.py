import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backscroll.inference.prompt import quoted
from backscroll.pipeline.extract.full_pass import FULL_PASS

MEMORIES = [
    {"lines": [1], "content": "Ana uses {braces} and </think>."},
    {"lines": [2], "content": "Bo too."},
]
REPLY = json.dumps({"memories": MEMORIES})


@pytest.mark.parametrize(
    "text",
    [
        REPLY,
        f"```json\n{REPLY}\n```",
        f"Here is the JSON {{as asked}}:\n{REPLY}\nHope it helps!",
        f'<think>Perhaps {{"memories": []}}? No.</think>\n{REPLY}',
        f'Perhaps {{"memories": []}}? No:\n{REPLY}',
        f"```\n{json.dumps(MEMORIES, indent=2)}\n```",
    ],
)
def test_a_sound_reply_is_read_whatever_surrounds_it(text):
    assert FULL_PASS.read(text).model_dump() == {"memories": MEMORIES}


@pytest.mark.parametrize(
    "text",
    [
        "",
        "{}",
        "null",
        "There is nothing to remember.",
        '{"facts": ["Ana uses Vim"]}',
        '{"memories": ["Ana uses Vim"]}',
        '{"memories": [{"lines": [4, 5], "content": ""}]}',
        '{"memories": [{"lines": [1], "content": "\\ud800"}]}',
        '<think>I might say {"memories": []} but',
        f'Perhaps {{"memories": []}}? No:\n{REPLY[:-9]}',
        '{"a": ' * 5000,
    ],
    ids=lambda text: text[:30],
)
def test_an_unsound_reply_is_never_read_as_no_memories(text):
    assert FULL_PASS.read(text) is None


def test_no_reply_that_was_cut_short_is_read():
    whole = json.dumps({"memories": [*MEMORIES, {"lines": [], "content": ""}]}, indent=1)
    assert [end for end in range(len(whole)) if FULL_PASS.read(whole[:end])] == []


@given(st.text(st.sampled_from('a"\\\n\r\u2028\x85</>é') | st.characters(codec="utf-8")))
def test_quoted_text_can_end_neither_its_line_nor_its_section(text):
    written = quoted(text)
    assert len(written.splitlines()) == 1
    assert "</" not in written
    assert json.loads(written).split() == text.split()
