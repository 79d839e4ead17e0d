import pytest

from backscroll import Unavailable
from infra.harness.model_server import ModelServer
from tests.recall.team_chat import MESSAGES
from tests.support.conversation import said

TEXT_CHANNELS = {"text", "message_text"}


async def best(profile, question, **options):
    return (await profile.recall(question, **options)).candidates[0]


async def test_accents_case_and_unspaced_scripts_are_found_by_full_text(team):
    texts = {
        "北京": "我住在北京。",
        "malaga": "Vivo en Málaga",
        "reuniões": "A reunião foi longa",
        "STRASSE": "Das Büro ist in der Straße nebenan",
    }
    await team.ingest([*MESSAGES, *(said("Di", text) for text in texts.values())])
    for query, text in texts.items():
        result = await team.recall(query)
        assert result.candidates[0].content == text
        assert TEXT_CHANNELS & result.candidates[0].channels.keys()
        assert text in result.answer


async def test_search_syntax_is_plain_text_and_identifiers_are_found_exactly(team):
    texts = {
        "C++": "The engine is written in C++",
        "ERR_4013": "Saw ERR_4013 again",
        "v2.14.1": "Rolled back to v2.14.1",
        "foo:bar*": "The label is foo:bar",
        "🎉": "It is live 🎉",
    }
    decoys = ["The driver is written in C", "Saw ERR_4014 again", "Rolled back to v2.14.2", "foo or bar"]
    await team.ingest([said("Di", text) for text in [*texts.values(), *decoys]])
    for query, text in texts.items():
        result = await team.recall(query)
        assert result.candidates[0].content == text
        assert text in result.answer
    for query in ['"unclosed', "a AND NOT b", "(", "\\", "'s", "Di", "NEAR(a b)", "on 0001-01-01", "in 9999"]:
        assert (await team.recall(query)).count <= 10


async def test_a_profile_that_does_not_exist_gives_an_empty_result(memory):
    result = await memory.profile("nobody").recall("What did Ana say in May 2023?")
    assert (result.answer, result.count, result.candidates) == ("", 0, [])
    assert await memory.list_profiles() == []


async def test_no_channel_reaches_another_profile_or_namespace(backend):
    def chat(editor):
        return [
            said("Ana", f"My favourite editor is {editor}.", "2026-01-05", id="1", sessionId="s"),
            said("Bo", f"Why {editor}?", "2026-01-05T01:00Z", id="2", sessionId="s"),
            said("Ana", f"{editor} starts quickly.", "2026-01-05T02:00Z", id="3", sessionId="s"),
        ]

    async with backend.connect() as here, backend.connect("elsewhere") as there:
        await here.profile("team").ingest(chat("Helix"))
        await here.profile("other").ingest(
            [*chat("Emacs"), said("Bo", "Emacs!", "2026-01-06", sessionId="s")]
        )
        await there.profile("team").ingest(chat("Nano"))
    analysis = {
        "topic_keys": ["ana.favourite-editor"],
        "terms": ["emacs", "nano"],
        "hypothetical_answer": "Ana's favourite editor is Emacs.",
    }
    with ModelServer() as model:
        model.always("analyse", analysis)
        async with backend.connect(**model.settings, recall_timeout=200) as here:
            question = "What was Ana's favourite editor in January 2026?"
            found = (await here.profile("team").recall(question, answer=False)).candidates
            nothing = await here.profile("empty").recall(question, answer=False)
    used = {channel for candidate in found for channel in candidate.channels}
    assert used == {"topic", "text", "vector", "hyde", "message_text", "message_vector", "speaker", "period"}
    assert len(found) == 3
    assert all("Helix" in candidate.content for candidate in found)
    assert nothing.candidates == []


async def test_the_candidate_of_a_long_message_is_the_part_that_matches(team):
    filler = "Ça continue comme ça, sans rien de neuf à signaler. " * 150
    await team.ingest([{"role": "assistant", "content": f"{filler}\n\nThe vault code is 7741.\n\n{filler}"}])
    candidate = await best(team, "What is the vault code?")
    assert "7741" in candidate.content
    assert len(candidate.content.encode()) <= 4096


async def test_what_was_remembered_competes_with_messages(team):
    await team.ingest(MESSAGES)
    saved = await team.remember("The spare key is under the flowerpot.")
    for question in ["Where is the spare key?", "Which plant hides our extra keys?"]:
        assert (await best(team, question)).id == saved.id


async def test_thinking_harder_searches_deeper(sqlite_backend):
    crowd = [said("Ana", f"Build {n} of the gateway", sessionId=f"s{n}") for n in range(120)]
    async with sqlite_backend.connect() as memory:
        team = memory.profile("team")
        await team.ingest([*crowd, said("Bo", "Lunch " * 40 + "gateway", "2025-03-03")])

        async def channels(level):
            found = await team.recall("What did Bo say of the gateway?", thinking_level=level)
            return next(c.channels for c in found.candidates if "Lunch" in c.content)

        assert "message_text" not in await channels("low")
        assert (await channels("high"))["message_text"] == 121


async def test_an_embedder_that_cannot_be_used_is_an_error(sqlite_backend):
    with ModelServer() as model:
        settings = {"embedding_base_url": model.url, "embedding_model": "missing"}
        async with sqlite_backend.connect(**settings) as memory:
            with pytest.raises(Unavailable, match="missing"):
                await memory.profile("team").recall("When do we deploy?")
