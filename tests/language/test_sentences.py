from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backscroll.language.sentences import passage_spans, sentence_spans

TEXTS = st.text(alphabet='aB1 .!?\n\r`~-。"') | st.text()


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        (
            "Dr. Lee shipped v2.1. It works, e.g. on Linux.",
            ["Dr. Lee shipped v2.1.", "It works, e.g. on Linux."],
        ),
        ("See https://a.example/x?y=1. ok", ["See https://a.example/x?y=1.", "ok"]),
        ("J. K. Rowling wrote it in C. We did not.", ["J. K. Rowling wrote it in C.", "We did not."]),
        ("Meet at 3 p.m. on Jan. 5. Bring tea.", ["Meet at 3 p.m. on Jan. 5.", "Bring tea."]),
        ("你好。再见！", ["你好。", "再见！"]),
        ("Plan:\r\n- one\r\n2. two", ["Plan:", "one", "two"]),
        ("Run:\n```\na. B\n\nc\n```\nDone.", ["Run:", "```\na. B\n\nc\n```", "Done."]),
        ("```\nnever. Closed", ["```\nnever. Closed"]),
    ],
)
def test_sentences_end_where_a_reader_would_end_them(text, sentences):
    assert [text[start:end] for start, end in sentence_spans(text)] == sentences


@settings(derandomize=True)
@given(TEXTS)
def test_sentences_are_ordered_trimmed_and_never_empty(text):
    spans = sentence_spans(text)
    assert all(text[start:end] == text[start:end].strip() != "" for start, end in spans)
    assert all(one[1] <= other[0] for one, other in pairwise(spans))


@settings(derandomize=True)
@given(TEXTS, st.integers(1, 30))
def test_passages_cover_the_text_within_their_size(text, size):
    pieces = [text[start:end] for start, end in passage_spans(text, size)]
    assert "".join(pieces) == text
    assert all(0 < len(piece) <= size for piece in pieces)


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("One two three.\n\nFour. Five six seven eight.", "One two three.\n\n"),
        ("One two three. Four five six seven.", "One two three."),
        ("One two three four five seventeen", "One two three four five "),
    ],
)
def test_a_passage_ends_at_the_strongest_boundary_in_reach(text, first):
    assert text[: passage_spans(text, 26)[0][1]] == first


def test_a_passage_size_below_one_is_refused():
    with pytest.raises(ValueError, match="at least one character"):
        passage_spans("text", 0)
