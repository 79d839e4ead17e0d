from infra.harness.model_server import ModelServer
from tests.recall.team_chat import ANSWERED, DISTANT, MESSAGES, NEVER_DISCUSSED
from tests.support.conversation import contents, said


async def texts(profile, question, **options):
    return [candidate.content for candidate in (await profile.recall(question, **options)).candidates]


async def test_a_plain_question_finds_its_answer_first_and_others_get_no_answer(team):
    await team.ingest(MESSAGES)
    results = {question: await team.recall(question) for question in ANSWERED | DISTANT}
    misplaced = [
        q for q, words in (ANSWERED | DISTANT).items() if words not in results[q].candidates[0].content
    ]
    unanswered = [q for q, words in ANSWERED.items() if words not in results[q].answer]
    strangers = {question: await team.recall(question) for question in NEVER_DISCUSSED}
    invented = [question for question, result in strangers.items() if result.answer]
    assert misplaced == []
    assert unanswered == []
    assert invented == []
    assert {result.count for result in strangers.values()} == {10}
    for result in results.values():
        scores = [candidate.score for candidate in result.candidates]
        assert scores == sorted(scores, reverse=True)


async def test_the_named_speaker_comes_first_however_the_name_is_typed(team):
    authors = {"Zoë Silva": "garden", "Zoë Costa": "garage", "Bo": "attic", "小明": "cellar"}
    await team.ingest([said(name, f"Painted the {room}", sessionId=room) for name, room in authors.items()])
    asked = {
        "What did Zoe Silva paint?": "garden",
        "what did zoë costa paint": "garage",
        "what @bo painted": "attic",
        "小明做了什么": "cellar",
    }
    for question, room in asked.items():
        first = (await team.recall(question)).candidates[0]
        assert room in first.content
        assert first.signals["named"] > 0


async def test_a_speaker_named_like_a_thing_does_not_capture_questions_about_it(team):
    await team.ingest([said("printer", "hello everyone"), said("Ana", "The printer is on the third floor.")])
    assert "third floor" in (await team.recall("Where is the printer?")).answer


async def test_in_a_busy_channel_the_answer_is_the_reply_in_the_thread(team):
    await team.ingest(
        [
            said("Ana", "Which venue did we book?", "2026-01-05T10:00Z", id="1"),
            said("Cy", "Anyone for coffee", "2026-01-05T10:01Z", id="2", threadId="0"),
            said("Di", "Lunch is late", "2026-01-05T10:02Z", id="3"),
            said("Bo", "The Orangery.", "2026-01-05T10:03Z", id="4", threadId="1"),
        ]
    )
    assert "Orangery" in (await team.recall("Which venue did we book?")).answer


async def test_a_date_favours_what_was_said_then_or_about_then(team):
    await team.ingest(
        [
            said("Ana", "Visited the zoo", "2025-03-10", sessionId="a"),
            said("Ana", "Visited the museum", "2025-06-10", sessionId="b"),
            said("Ana", "Visited the castle on 4 January 2025", "2025-09-10", sessionId="c"),
        ]
    )
    for when, place in {
        "in March 2025": "zoo",
        "on 10 June 2025": "museum",
        "in January 2025": "castle",
    }.items():
        assert place in (await texts(team, f"What did Ana visit {when}?"))[0]


async def test_people_come_before_an_assistant_and_that_before_machines(team):
    roles = ["user", "assistant", "tool"]
    await team.ingest([{"role": r, "content": f"backup finished ({r})", "sessionId": r} for r in roles])
    assert await texts(team, "backup finished") == [f"backup finished ({role})" for role in roles]


async def test_ties_go_to_the_more_recent(team):
    days = ["2026-01-06", "2026-01-05"]
    await team.ingest([said("Bo", "deploy done", day, id=day, sessionId=day) for day in days])
    first, second = (await team.recall("deploy done")).candidates
    assert first.score == second.score
    assert [first.session_id, second.session_id] == days


async def test_a_memory_and_its_source_are_one_candidate(team):
    await team.ingest([said("Ana", "Morning! My favourite editor is Helix.", id="1", authorId="U1")])
    for question in ["What is Ana's favourite editor?", "What is my favourite editor?"]:
        [candidate] = (await team.recall(question)).candidates
        assert (candidate.kind, candidate.content) == ("memory", "My favourite editor is Helix.")
        assert {"topic", "text", "vector", "message_text", "message_vector"} <= candidate.channels.keys()


async def test_a_much_restated_memory_leaves_room_for_other_evidence(team):
    repeats = [said("Ana", "We deploy on Thursdays.", f"2026-01-{n:02}", id=str(n)) for n in range(1, 29)]
    await team.ingest([*repeats, said("Bo", "the deploy script needs sudo", id="other")])
    found = (await team.recall("When do we deploy?")).candidates
    assert found[0].kind == "memory"
    assert "other" in [source.external_id for candidate in found for source in candidate.sources][:6]


async def test_each_memory_that_a_model_made_of_one_message_can_be_a_candidate(sqlite_backend):
    facts = ["Ana keeps bees on the roof.", "Ana keeps hens in the yard."]
    with ModelServer() as model:
        model.always("extract", {"memories": [{"lines": [1], "content": fact} for fact in facts]})
        async with sqlite_backend.connect(**model.settings, recall_timeout=200) as memory:
            team = memory.profile("team")
            await team.ingest([said("Bo", " ".join(facts))])
            assert await contents(team) == facts
            assert sorted(await texts(team, "What does Ana keep?", answer=False)) == facts
