from tests.support.conversation import all_memories, said

QUESTION = "What is Ana's favourite editor?"
VIM = said("Ana", "My favourite editor is Vim.", "2026-01-05", id="vim")
HELIX = said("Ana", "My favourite editor is Helix.", "2026-03-05", id="helix")


def standing(result):
    return [(candidate.content, candidate.status) for candidate in result.candidates]


async def test_a_replaced_statement_is_marked_and_ranks_below_its_successor(team):
    await team.ingest([HELIX, VIM])
    for question in [QUESTION, "Vim", "Did Ana ever like Vim?"]:
        result = await team.recall(question)
        assert standing(result) == [(HELIX["content"], "current"), (VIM["content"], "superseded")]
        assert "Vim" not in result.answer


async def test_no_restatement_of_a_replaced_statement_comes_back_as_current(team):
    repeats = [said("Ana", f"Hi {n}. {VIM['content']}", f"2026-01-{n:02}", id=str(n)) for n in range(1, 29)]
    await team.ingest([*repeats, HELIX])
    result = await team.recall(QUESTION, limit=50, response_length="long")
    assert {status for content, status in standing(result) if "Vim" in content} == {"superseded"}
    assert "Helix" in result.answer
    assert "Vim" not in result.answer


async def test_the_rest_of_a_message_outlives_its_replaced_sentence(team):
    await team.ingest([said("Ana", f"{VIM['content']} Spare chargers: top drawer.", "2026-01-05"), HELIX])
    result = await team.recall("Where are the spare chargers?")
    assert standing(result)[0] == ("Spare chargers: top drawer.", "current")


async def test_as_of_shows_what_held_then_and_nothing_said_later(team):
    again = said("Ana", VIM["content"], "2026-02-20", id="again")
    await team.ingest([VIM, again, HELIX, said("Bo", "editor wars again", "2026-02-25")])
    result = await team.recall(QUESTION, as_of="2026-02-01")
    assert standing(result) == [(VIM["content"], "current")]
    assert [source.external_id for source in result.candidates[0].sources] == ["vim"]
    assert "Vim" in result.answer
    assert (await team.recall(QUESTION, as_of="2025-01-01")).candidates == []


async def test_what_is_forgotten_never_comes_back(team):
    await team.ingest([said("Ana", f"{VIM['content']} Spare chargers: top drawer.", "2026-01-05")])
    [memory] = [memory for memory in await all_memories(team) if "Vim" in memory.content]
    await team.forget(memory.id)
    for as_of in [None, "2026-02-01"]:
        for question in [QUESTION, "Vim", "spare chargers"]:
            assert "Vim" not in (await team.recall(question, as_of=as_of)).model_dump_json()
    assert "top drawer" in (await team.recall("spare chargers")).answer


async def test_an_old_task_is_marked_expired_but_was_current_then(team):
    await team.ingest([said("Bo", "I will chase the invoice.", "2024-01-05")])
    assert [memory.type for memory in await all_memories(team)] == ["task"]
    now = await team.recall("Who has to chase the invoice?")
    then = await team.recall("Who has to chase the invoice?", as_of="2024-01-10")
    assert (now.candidates[0].status, then.candidates[0].status) == ("expired", "current")
    assert "invoice" in then.answer


async def test_a_correction_in_other_words_answers_what_it_replaced_would_have(team):
    await team.ingest([said("Bo", f"Room {n} of the office has {n} desks.") for n in range(120)])
    memory = await team.remember("The office is in Porto.")
    for words in ("Braga, for the summer.", "Rua Augusta 12, Lisbon."):
        memory = await team.remember(words, replaces=memory.id)

    result = await team.recall("Is the office in Porto?")
    assert result.candidates[0].id == memory.id
    assert "Rua Augusta" in result.answer
