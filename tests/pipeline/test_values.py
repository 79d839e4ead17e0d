from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backscroll.language.dates import annotate_dates
from backscroll.language.dates.periods import Period
from backscroll.pipeline.extract.values import unsupported
from backscroll.recall.answer.arithmetic import date_facts, duration, from_today
from backscroll.recall.answer.excerpts import shortened

SAID = datetime(2023, 5, 24, tzinfo=UTC)
WORDS = st.sampled_from(
    [
        "yesterday",
        "last",
        "week",
        "3",
        "May",
        "2019",
        "2023-05",
        "1,200",
        "v2.14.1",
        "ERR_4012",
        "a/b/c",
        "9:00",
        "two",
        "5k",
        ".",
        "-",
        "昨天",
    ]
)


def missing(claim, source):
    return unsupported(claim, [(annotate_dates(source, SAID), SAID)])


@pytest.mark.parametrize(
    ("claim", "source"),
    [
        ("It costs $1,200.", "it's 1200 dollars"),
        ("It costs 5,000.", "about 5k"),
        ("She has 3 kids.", "I have three kids"),
        ("She has twenty-five hens.", "I have twenty-five hens"),
        ("She has 25 hens.", "I have twenty-five hens"),
        ("They run v2.14.1.", "we run 2.14.1"),
        ("It is an S3-backed cache.", "the cache is backed by s3"),
        ("She tracks income/expense.", "I track income and expense"),
        ("They meet at 9:00.", "we meet at 9"),
        ("It shipped on 23 May 2023.", "it shipped yesterday"),
        ("It shipped in May 2023.", "it shipped yesterday"),
        ("It shipped 2023-05-15 to 2023-05-21.", "it shipped last week"),
        ("It broke lately (said on 2023-05-24).", "it broke lately"),
        ("It is due on 2023-06-15.", "it is due on June 15"),
    ],
)
def test_a_value_may_be_spelled_another_way(claim, source):
    assert missing(claim, source) == []


@pytest.mark.parametrize(
    ("claim", "source", "value"),
    [
        ("The port is 808.", "the port is 8080", "808"),
        ("They run 3.1.", "we run 3.10", "3.1"),
        ("She has four kids.", "I have three kids", "four"),
        ("It is OPS-12.", "it is DEV-12", "OPS-12"),
        ("Set max_retries.", "set max_tries", "max_retries"),
        ("It shipped on 2023-05-22.", "it shipped yesterday", "2023-05-22"),
        ("It shipped on 2023-05-17.", "it shipped last week", "2023-05-17"),
        ("It shipped on 22 May 2023.", "it shipped yesterday", "22"),
        ("It shipped in 2019.", "it shipped yesterday", "2019"),
        ("He ran 23 km.", "I ran yesterday", "23"),
    ],
)
def test_a_value_that_no_source_holds_is_named(claim, source, value):
    assert value in missing(claim, source)


@given(st.lists(WORDS | st.text(max_size=4), max_size=10).map(" ".join))
def test_a_speakers_own_words_are_always_supported(text):
    assert missing(annotate_dates(text, SAID), text) == []


@pytest.mark.parametrize(
    ("start", "end", "words"),
    [
        (date(2024, 2, 28), date(2024, 3, 1), "2 days"),
        (date(2024, 1, 15), date(2024, 3, 15), "60 days (8 weeks 4 days, or 2 months)"),
        (date(2021, 1, 31), date(2023, 3, 1), "759 days (2 years 1 month 1 day)"),
    ],
)
def test_a_duration_follows_the_calendar(start, end, words):
    assert duration(start, end) == words


@given(st.dates(date(1900, 1, 1), date(2100, 1, 1)), st.integers(1, 5000))
def test_a_duration_is_never_negative_in_any_unit(start, days):
    words = duration(start, start + timedelta(days))
    assert words.startswith(f"{days} day")
    assert "-" not in words


def test_a_vague_date_gives_a_vague_duration():
    assert from_today(Period(date(2019, 1, 1), date(2019, 12, 31)), SAID.date()) == "about 4 years ago"
    assert (
        from_today(Period(SAID.date() - timedelta(2), SAID.date() - timedelta(1)), SAID.date())
        == "1 to 2 days ago"
    )


@given(st.lists(WORDS, max_size=60).map(" ".join), st.integers(1, 200))
def test_a_quotation_never_exceeds_its_room(text, room):
    assert len(shortened(text, ["week"], room)) <= room


def test_a_week_is_one_vague_date_and_a_longer_stretch_has_two_exact_ends():
    texts = [
        (1, "We met last week (2023-05-15 to 2023-05-21).", SAID),
        (2, "The sprint is 2023-06-01 to 2023-06-15.", SAID),
    ]
    facts = date_facts(texts, ["sprint"], SAID.date())
    assert [fact.partition(" is ")[0] for fact in facts[:3]] == [
        "2023-05-15 to 2023-05-21",
        "2023-06-01",
        "2023-06-15",
    ]
    assert "Between 2023-06-01 and 2023-06-15: 14 days (2 weeks)" in facts
