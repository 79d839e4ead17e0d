from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backscroll.language.dates import annotate_dates, find_dates

# A Wednesday, and already Thursday in UTC.
SAID_AT = datetime.fromisoformat("2023-05-24T23:30-07:00")
LAST_WEEK = "2023-05-15 to 2023-05-21"


def labels(text, said_at=SAID_AT):
    return [phrase.label for phrase in find_dates(text, said_at)]


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("We shipped yesterday", "2023-05-23"),
        ("the day after tomorrow", "2023-05-26"),
        ("It is due in two days", "2023-05-26"),
        ("two years ago", "2021"),
        ("last week", LAST_WEEK),
        ("last weekend", "2023-05-20 to 2023-05-21"),
        ("the week after next", "2023-06-05 to 2023-06-11"),
        ("over the past 3 days", "2023-05-21 to 2023-05-24"),
        ("last Friday", "2023-05-19"),
        ("next Monday", "2023-05-29"),
        ("Tuesday of last week", "2023-05-16"),
        ("I ran on Tuesday", "2023-05-23"),
        ("I'll run on Tuesday", "2023-05-30"),
        ("Can we meet on Tuesday?", "2023-05-30"),
        ("by Friday", "2023-05-26"),
        ("last summer", "2022-06-01 to 2022-08-31"),
        ("3 May", "2023-05-03"),
        ("We met on December 3rd", "2022-12-03"),
        ("We moved the launch to 5 June", "2023-06-05"),
        ("May 3, 2021", "2021-05-03"),
        ("2021-05-03T10:00:00Z", "2021-05-03"),
        ("25/12/2024", "2024-12-25"),
        ("in May 2023", "2023-05"),
        ("What did Bo do in August?", "2022-08"),
        ("in mid-August 2021", "2021-08"),
        ("in 2022", "2022"),
        ("in Q3 2022", "2022-07-01 to 2022-09-30"),
        ("the first week of June 2023", "2023-06-01 to 2023-06-07"),
        ("the Friday before 15 July 2023", "2023-07-14"),
        ("from 3 May to 5 June 2021", "2021-05-03 to 2021-06-05"),
        ("between August 11 and August 15 2023", "2023-08-11 to 2023-08-15"),
        ("Llegó anteayer", "2023-05-22"),
        ("mañana por la mañana", "2023-05-25"),
        ("la semana pasada", LAST_WEEK),
        ("hace tres días", "2023-05-21"),
        ("Llegó el lunes", "2023-05-22"),
        ("el 3 de marzo de 2020", "2020-03-03"),
        ("depois de amanhã", "2023-05-26"),
        ("na sexta-feira passada", "2023-05-19"),
        ("daqui a duas semanas", "2023-06-07"),
        ("em março de 2020", "2020-03"),
        ("我昨天到了", "2023-05-23"),
        ("上周", LAST_WEEK),
        ("下周三开会", "2023-05-31"),
        ("三天前", "2023-05-21"),
        ("去年十二月", "2022-12"),
        ("2021年5月3日", "2021-05-03"),
    ],
)
def test_a_phrase_is_resolved_in_the_offset_it_was_said_in(text, label):
    assert labels(text) == [label]


@pytest.mark.parametrize(
    "text",
    [
        "01/02/2024",
        "31 February 2023",
        "you may march on",
        "Python 3 may break this",
        "this may fail",
        "port 2020",
        "v2023.05.24 and 1.2.2020",
        "it ran in 2000 ms",
        "I wrote the parser in two days",
        "every Tuesday, and on Fridays",
        "Standup is on Tuesday",
        "next Friday",
        "We were busiest on Friday evenings",
        "Bo gets paged on Monday",
        "my last year of school",
        "the next day",
        "two or three days ago",
        "call date.today() in `today`",
        "por la mañana",
        "na segunda tentativa foi",
        "每周三要开会",
    ],
)
def test_what_is_ambiguous_or_no_date_stays_unresolved(text):
    assert labels(text) == []


def test_a_rescheduling_is_two_days_and_not_a_range():
    assert labels("We moved it from 3 June to 9 June") == ["2023-06-03", "2023-06-09"]


def test_seasons_are_not_guessed_in_australian_time():
    assert labels("last summer", datetime.fromisoformat("2023-05-24T12:00+10:00")) == []


def test_only_relative_phrases_are_annotated_and_only_once():
    annotated = annotate_dates("İ saw yesterday's build, not that of 3 May 2021.", SAID_AT)
    assert annotated == "İ saw yesterday's (2023-05-23) build, not that of 3 May 2021."
    assert annotate_dates(annotated, SAID_AT) == annotated


WORDS = "last next the of in ago from to 0 3 31 999 2020 May week years Friday today de 上 周 月 年 前"


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(st.sampled_from(WORDS.split()), max_size=8),
    st.sampled_from([" ", ""]),
    st.datetimes(timezones=st.just(UTC)),
)
def test_phrases_are_ordered_and_well_formed_on_any_day(words, gap, said_at):
    text, position = gap.join(words), 0
    for phrase in find_dates(text, said_at):
        assert position <= phrase.start < phrase.end <= len(text)
        assert phrase.first <= phrase.last
        position = phrase.end
