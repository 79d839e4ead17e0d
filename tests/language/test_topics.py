from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backscroll.language.topic_keys import topic_key, untagged_topic
from backscroll.rules.questions import question_topics
from backscroll.rules.statements import read_statements


@pytest.mark.parametrize(
    ("speaker", "statement", "question"),
    [
        ("Ana", "My favourite editor is Vim", "What is Ana's favourite editor?"),
        ("Ana", "My favourite editor is Vim", "whats ana’s favorite editor"),
        (None, "My favourite editor is Vim", "what's my favorite editor"),
        ("Ana Silva", "I live in Porto", "Where does Ana Silva live now?"),
        ("James", "I work at Acme", "Who does James work for?"),
        ("Bo", "Deploys are on Thursdays", "When do we deploy?"),
        ("Bo", "Our database is Postgres", "Which database do we use?"),
        ("Bo", "The staging port is 8080", "What port does staging run on?"),
        ("Bo", "The office is in Porto", "Where is our office?"),
        ("Bo", "Standup is at 9:30", "What time is standup?"),
        ("Bo", "The launch is on 3 June", "When is the launch date?"),
    ],
)
def test_a_question_names_the_topic_of_its_answer_first(speaker, statement, question):
    (reading,) = read_statements(statement, speaker, "U1", datetime(2023, 5, 24, tzinfo=UTC))
    assert topic_key(reading.topic) == reading.topic
    assert question_topics(question)[0] == untagged_topic(reading.topic)


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("Ana.Favorite_Colors", "ana.favourite-colour"),
        (" deploys / days ", "deploy.day"),
        ("Organization: policies", "organisation.policy"),
        ("Lucas.address", "lucas.address"),
        ("安娜.住址", "安娜.住址"),
        ("team.C++ version", "team.c++-version"),
        ("...", ""),
    ],
)
def test_a_key_has_one_spelling(text, key):
    assert topic_key(text) == key


def test_long_keys_that_differ_at_the_end_stay_apart():
    assert topic_key("word " * 50 + "one") != topic_key("word " * 50 + "two")


@settings(derandomize=True, deadline=None)
@given(st.text(max_size=300))
def test_any_text_gives_short_and_settled_keys(text):
    for key in (topic_key(text), *question_topics(text)):
        assert len(key) <= 120
        assert topic_key(key) == key
