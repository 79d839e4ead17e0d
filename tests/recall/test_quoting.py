import pytest

from backscroll.language.matching import stem
from backscroll.rules import changes, mismatch
from tests.support.conversation import said


def updates(later, earlier):
    rules = (changes.ends, changes.differs_in_value, changes.gives_new_value)
    return any(rule(words, earlier) for words in changes.assertions(later, "Ana") for rule in rules)


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("I work at Acme", "I no longer work at Acme"),
        ("I work at Acme", "I joined Globex last month"),
        ("The retreat is in Ghent", "The retreat is cancelled because of the strike"),
        ("We use Zoom for calls", "We replaced Zoom with Meet"),
        ("Our editor is Vim", "We now use Helix"),
        ("Staging runs Node 18", "We upgraded staging to Node 22"),
        ("Ich wohne in Bonn", "Ich wohne jetzt in Kiel"),
        ("我住在北京", "我住在上海"),
    ],
)
def test_a_later_sentence_updates_one_about_the_same_thing(earlier, later):
    assert updates(later, earlier)


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("I work at Acme", "I no longer work at Globex"),
        ("I work at Acme", "I joined the choir"),
        ("I work at Acme", "Bo joined Globex"),
        ("The retreat is in Ghent", "The retreat dinner is cancelled"),
        ("Our database is Postgres", "Our database is slow now"),
        ("Our database is Postgres", "We now use Notion"),
        ("Our database is Postgres", "We never switched from Postgres to MySQL"),
        ("Our database is Postgres", "We moved the logs from Postgres to S3"),
        ("The retreat is in Ghent", "is the retreat cancelled"),
        ("Standup is at 9:30", "Standup is at 11:00 today"),
    ],
)
def test_other_news_updates_nothing(earlier, later):
    assert not updates(later, earlier)


@pytest.mark.parametrize(
    ("question", "reply", "changed"),
    [
        ("Where is the VPN guide?", "My cat knocked over the plant.", True),
        ("When is the review?", "I burnt my toast this morning.", True),
        ("What is the wiki URL?", "Coffee is ready.", True),
        ("When is the review?", "Thursday, 10am", False),
        ("When is the review?", "We agreed on Thursday.", False),
        ("Where does the proxy listen?", "It's on port 9090", False),
        ("Where is the offsite?", "We booked the Orangery.", False),
        ("Who has the keys?", "Tom took them home.", False),
        ("Why did the build fail?", "The disk was full.", False),
    ],
)
def test_only_a_whole_statement_about_something_else_is_no_reply(question, reply, changed):
    assert mismatch.changes_the_subject(question, reply) == changed


@pytest.mark.parametrize(
    ("question", "text", "lacking", "sibling"),
    [
        ("What is the travel budget?", "The marketing budget is $40k.", "travel", True),
        ("What is the admin phone?", "The admin email is root@example.com.", "phone", True),
        ("What is the travel budget?", "The budget is $40k.", "travel", False),
        ("When is the daily standup?", "The team standup is at 9:30.", "daily", False),
        ("Who handles invoices?", "Customer invoices go to Marta.", "handles", False),
    ],
)
def test_another_word_in_the_place_of_a_missing_one_marks_a_sibling(question, text, lacking, sibling):
    assert mismatch.is_about_a_sibling(question, text, frozenset([stem(lacking)])) == sibling


async def test_the_answer_opens_with_the_last_word_and_is_empty_for_a_near_miss(team):
    earlier = [
        "I work at Acme.",
        "Vivo en Lima.",
        "Mein Hund heißt Bello.",
        "We use Travis for CI.",
        "The staging port is 8443.",
        "The retreat is in Ghent.",
    ]
    later = ["I no longer work at Acme.", "Ahora vivo en Quito.", "We switched from Travis to Buildkite."]
    await team.ingest(
        [
            *(said("Ana", text, "2026-01-05", sessionId=text) for text in earlier),
            *(said("Ana", text, "2026-03-05", sessionId=text) for text in later),
            said("Bo", "Ahora vivo en Cuzco.", "2026-04-01", sessionId="a"),
            said("Bo", "the retreat is in Bruges, right", "2026-04-01", sessionId="b"),
            said("Bo", "Where is the VPN guide?", "2026-04-02T10:00Z", sessionId="c"),
            said("Ana", "My cat knocked over the plant.", "2026-04-02T10:01Z", sessionId="c"),
        ]
    )
    for question, words in {
        "Where does Ana work?": "no longer",
        "¿Dónde vive Ana?": "Quito",
        "Wie heißt Anas Hund?": "Bello",
        "What do we use for CI?": "Buildkite",
        "Where is the retreat?": "Ghent",
    }.items():
        assert words in (await team.recall(question)).answer.partition("\n")[0], question
    for question in ["What is the production port?", "When is the retreat?", "Where is the VPN guide?"]:
        assert (await team.recall(question)).answer == "", question
    assert "Quito" not in (await team.recall("¿Dónde vive Ana?", as_of="2026-02-01")).answer
