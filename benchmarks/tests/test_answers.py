from backscroll.recall.rank.relevance import CONFIDENCE
from backscroll.settings import Settings
from benchmarks.answers import chats
from benchmarks.answers.fit import fit, sample_of
from benchmarks.answers.trials import confidence_of, trials_of


async def test_a_confidence_fitted_on_a_chat_speaks_only_where_that_chat_answers(tmp_path):
    exams = list(chats.read_chats(chats.FOLDER / "fitted" / "es.txt"))
    trials = await trials_of("chat", exams, Settings.load(home=tmp_path))
    weights = fit([sample_of("chat", trials)])
    assert weights.keys() == CONFIDENCE.keys()
    with confidence_of(weights):
        spoken = [attempt for trial in trials if (attempt := trial.attempt()).answer]
    assert spoken
    assert all(attempt.quotes_evidence for attempt in spoken)
