"""The answer with no model: what is quoted, in which order, and when nothing is."""

import pytest

from backscroll.inference.embedder import unit_rows
from backscroll.inference.local_embedder import LocalEmbedder
from backscroll.inference.prefixes import PrefixedEmbedder, Prefixes
from backscroll.recall.rank.closeness import scale_for
from backscroll.settings import Settings
from tests.support.conversation import contents, said


def apart(*texts, author="Ana"):
    """Each in a session of its own, a month after the one before."""
    return [said(author, text, f"2026-{n:02}-10", sessionId=text) for n, text in enumerate(texts, 1)]


def talk(*lines):
    return [
        said(who, text, f"2026-04-02T10:{n:02}Z", sessionId="talk") for n, (who, text) in enumerate(lines)
    ]


async def quoted(profile, question, **options):
    return (await profile.recall(question, **options)).answer.splitlines()


UPDATES = [
    ("Which package manager does this repo use?", "This repo uses npm.", "This repo uses pnpm, not npm."),
    ("What is Ana allergic to?", "I'm allergic to peanuts.", "Correction: shellfish, not peanuts."),
    (
        "Which project does Lena work on?",
        "Lena works on the Heron project.",
        "Lena has been reassigned to the Osprey project.",
    ),
    ("What does Pia drink now?", "Pia drinks oat milk.", "Pia stopped drinking oat milk."),
    ("Where does Ana work?", "I work at Acme.", "I no longer work at Acme."),
    ("What do we use for calls?", "We use Zoom for calls.", "We replaced Zoom with Meet."),
    ("What do we use for CI?", "We use Travis for CI.", "We switched from Travis to Buildkite."),
    ("Who chairs the panel?", "Omar chairs the panel.", "Omar stepped down, so the panel is Yuki's."),
    ("¿Dónde vive Ana?", "Vivo en Lima.", "Ahora vivo en Quito."),
    ("Wo wohnt Ana?", "Ich wohne in Bonn.", "Ich wohne jetzt in Kiel."),
    ("Ana住在哪里？", "我住在北京。", "我现在住在上海。"),
]


async def test_a_later_message_on_the_same_subject_is_shown_first(memory):
    for number, (question, earlier, later) in enumerate(UPDATES):
        profile = memory.profile(f"update-{number}")
        await profile.ingest(apart(earlier, later))
        for length in ("short", "medium"):
            assert later in "".join((await quoted(profile, question, response_length=length))[:1]), question
        assert later not in (await profile.recall(question, as_of="2026-02-01")).answer


async def test_of_several_updates_the_latest_is_first(team):
    await team.ingest(
        apart("Pia drinks oat milk.", "Pia stopped drinking oat milk.", "Pia started drinking cocoa.")
    )
    first, second, *_ = await quoted(team, "What does Pia drink now?")
    assert "cocoa" in first
    assert "stopped" in second


async def test_another_person_a_question_or_a_sibling_updates_nothing(team):
    await team.ingest(
        [
            *apart("Vivo en Lima.", "The retreat is in Ghent.", "The production port is 443."),
            said("Bo", "Ahora vivo en Cuzco.", "2026-06-01", sessionId="a"),
            said("Bo", "the retreat is in Bruges, right", "2026-06-01", sessionId="b"),
            said("Ana", "The staging port is 8443.", "2026-06-01", sessionId="c"),
        ]
    )
    assert await quoted(team, "¿Dónde vive Ana?") == ["“Vivo en Lima.” (Ana, 2026-01-10)"]
    assert "Ghent" in (await quoted(team, "Where is the retreat?"))[0]
    assert await quoted(team, "What is the production port?") == [
        "“The production port is 443.” (Ana, 2026-03-10)"
    ]


@pytest.mark.parametrize("asking", ["How do I mount an ISO?", "how can i mount an iso file"])
async def test_a_reply_behind_other_talk_is_quoted_first_with_its_question(team, asking):
    others = ["my wifi drops", "try another channel", "brb", "the new kernel is out", "coffee time"]
    between = [(f"guest{n}", text) for n, text in enumerate(others)]
    await team.ingest(talk(("Ana", asking), *between, ("Bo", "Ana: acetoneiso")))
    result = await team.recall("How do you mount an ISO?")
    assert result.answer == f"“Ana: acetoneiso” (Bo, 2026-04-02)\nin reply to “{asking}” (Ana, 2026-04-02)"
    relevant = {candidate.id: candidate.content for candidate in result.candidates if candidate.relevant}
    assert [relevant[id] for id in result.citations] == ["Ana: acetoneiso", asking]


UNANSWERED = [
    ("Who knows Terraform?", ["Does anyone know Terraform?"]),
    ("Who knows Terraform?", ["anyone here know terraform"]),
    ("Who has a ladder?", ["Hello all, the gutter is blocked again. Does somebody have a ladder?"]),
    ("What did we discuss in December 2025?", ["We discussed the roof repair.", "We discussed the new van."]),
    ("What was ordered on 3 July 2024?", ["We ordered six chairs."]),
    ("What is the production port?", ["The staging port is 8443."]),
    ("What port does production use?", ["The staging port is 8443."]),
    ("What is the production URL?", ["The URL for staging is stg.example.com."]),
    ("What is the production port?", ["Staging runs on port 8443."]),
    ("What is the travel budget?", ["The marketing budget is $40k."]),
    ("What is the admin phone?", ["The admin email is root@example.com."]),
    ("When is the retreat?", ["The retreat is in Ghent."]),
    ("¿Cuál es la clave del garaje?", ["La clave del portal es 1290."]),
    ("Qual é o prazo do relatório?", ["O prazo da inscrição é sexta-feira."]),
    ("生产端口是多少？", ["测试端口是8443。"]),
]


async def test_a_question_alone_another_period_or_a_near_miss_is_no_answer(memory):
    for number, (question, texts) in enumerate(UNANSWERED):
        profile = memory.profile(f"unanswered-{number}")
        await profile.ingest(apart(*texts))
        result = await profile.recall(question)
        assert (result.answer, result.citations) == ("", []), question
        assert not any(candidate.relevant for candidate in result.candidates)


async def test_the_next_line_is_no_reply_if_it_is_about_something_else(team):
    await team.ingest(talk(("Bo", "Where is the VPN guide?"), ("Ana", "My cat knocked over the plant.")))
    assert await quoted(team, "Where is the VPN guide?") == []


async def test_an_assistant_speaks_for_itself_and_is_named(team):
    reply = {"role": "assistant", "content": "Use merge sort. My favourite language is Haskell."}
    await team.ingest(
        [said("Ana", "How do I sort a list?", "2026-01-10"), reply | {"timestamp": "2026-02-10"}]
    )
    assert await quoted(team, "What is Ana's favourite language?") == []
    assert await quoted(team, "What is my favourite language?") == []
    assert (await quoted(team, "How do I sort a list?"))[0].endswith("” (assistant, 2026-02-10)")


async def test_questions_in_other_languages_are_answered_by_their_words(team):
    await team.ingest(
        apart("新版本周五发布。", "发布前要先跑完测试。", "支付由小李负责。", "Mein Hund heißt Bello.")
    )
    answer = (await team.recall("什么时候发布？")).answer
    assert "发布" in answer
    assert "支付" not in answer
    assert "Bello" in (await team.recall("Wie heißt Anas Hund?")).answer


async def test_a_convention_is_remembered_and_chatter_is_not(team):
    chatter = ["Lord have mercy.", "never run into one.", "@Ana uploaded a file: Q3_plan.pdf"]
    await team.ingest(apart("Use ruff for linting.", *chatter))
    assert await contents(team) == ["Use ruff for linting."]
    assert (await team.list()).memories[0].type == "instruction"


class Squeezed:
    """The default embedder with every cosine above 0.7, as some models have them."""

    def __init__(self, embedder):
        self._embedder = embedder

    async def embed_example(self, text):
        return await self.embed_query(text)

    async def embed_query(self, text):
        return unit_rows([[*await self._embedder.embed_query(text), 2]])[0]


async def test_closeness_is_the_same_on_another_scale_of_cosines():
    async def closeness(embedder, text):
        question = await embedder.embed_query("What car do I have?")
        cosine = float(question @ await embedder.embed_query(text))
        return (await scale_for(embedder, question)).closeness(cosine)

    settings = Settings.load()
    default = PrefixedEmbedder(LocalEmbedder(settings.embedding_model, settings.model_cache), Prefixes())
    for text, (least, most) in {"I drive a blue Volvo.": (0.3, 1), "Lunch is late.": (0, 0.1)}.items():
        found = await closeness(default, text)
        assert least <= found <= most
        assert await closeness(Squeezed(default), text) == pytest.approx(found, abs=0.001)
