import json

import numpy as np
import pytest

from backscroll.recall.weights import WEIGHTS
from benchmarks.retrieval import fit
from benchmarks.retrieval.__main__ import main
from benchmarks.retrieval.exams import Question, padded, read_exams
from benchmarks.retrieval.scores import Attempt
from infra.harness.model_server import ANY, ModelServer


def write_exam(folder, texts, question, evidence):
    folder.mkdir(parents=True)
    messages = [{"externalId": str(n), "sessionId": "s", "content": text} for n, text in enumerate(texts)]
    (folder / "messages.jsonl").write_text("\n".join(map(json.dumps, messages)))
    line = {"question": question, "answer": 3, "kind": "plain", "evidence": evidence}
    (folder / "questions.jsonl").write_text(json.dumps(line))


@pytest.fixture
def exams(tmp_path):
    write_exam(tmp_path / "set/a", ["hello", "The kiln is in room 3."], "Where is the kiln?", ["1"])
    write_exam(tmp_path / "set/b", ["hi", "We own 3 canoes."], "How many canoes do we own?", ["1", "gone"])
    return tmp_path / "set"


@pytest.fixture
def longmemeval(tmp_path):
    def instance(id, question, answer):
        turns = [
            {"role": "user", "content": "My kayak is yellow.", "has_answer": True},
            {"role": "assistant", "content": "Easy to spot!"},
        ]
        return {
            "question_id": id,
            "question_type": "single-session-user",
            "question": question,
            "answer": answer,
            "question_date": "2023/05/30 (Tue) 20:42",
            "haystack_session_ids": ["s1", "s2"],
            "haystack_dates": ["2023/05/20 (Sat) 02:33", "2023/05/21 (Sun) 10:00"],
            "haystack_sessions": [turns, [{"role": "user", "content": ""}]],
            "answer_session_ids": ["s1"],
        }

    path = tmp_path / "longmemeval.json"
    instances = [instance("q1", "Is my kayak yellow?", "Yes"), instance("q2_abs", "Who is my dentist?", "")]
    path.write_text(json.dumps(instances))
    return path


def test_recall_is_the_share_of_evidence_among_the_first_sources():
    attempt = Attempt(Question("?", "kind", "", frozenset("ab")), ["x", "a", "y", "b"], 0, 0)
    assert [attempt.recall(depth) for depth in (1, 2, 4)] == [0, 0.5, 1]


async def test_a_folder_of_exams_is_scored_with_each_signal_left_out(exams, capsys):
    weights = dict(WEIGHTS)
    await main([str(exams), "--ablate", "--strangers"])
    report = capsys.readouterr().out
    assert "| all | 2 | 0.750 | 0.750 | 0.750 |" in report
    assert "Answered 0 of 1 questions about another conversation." in report
    assert all(f"| {name} | " in report for name in weights)
    assert weights == WEIGHTS


def test_padding_never_counts_as_evidence(exams):
    first, second = read_exams(exams)
    others = [(exam.name, exam.messages) for exam in (first, second)]
    assert [m["externalId"] for m in padded(first, 2, others).messages] == ["0", "1", "b/0", "b/1"]
    with pytest.raises(SystemExit, match="--pad-with"):
        padded(first, 3, others)


async def test_longmemeval_is_scored_and_its_answers_judged(longmemeval, capsys, monkeypatch):
    with ModelServer() as model:
        model.always(ANY, {"correct": False})
        monkeypatch.setenv("BACKSCROLL_LLM_BASE_URL", model.url)
        await main([str(longmemeval), "--judge", "scripted"])
    [call] = model.calls
    assert "My kayak is yellow." in call.text
    rows = {line.split(" | ")[0]: line for line in capsys.readouterr().out.splitlines()}
    assert rows["| single-session-user"].startswith("| single-session-user | 1 | 1.000 |")
    assert rows["| single-session-user"].endswith("| 1.000 | 0.000 |")
    assert rows["| abstention"].endswith("| 0.000 |  |  | 1.000 |")


def test_a_quote_is_right_if_evidence_is_among_the_first_three_messages_that_it_cites():
    question = Question("?", "kind", "", frozenset("a"))
    quoted = [Attempt(question, [], 0, 0, "words", cited=list(ids)) for ids in ("xya", "xyza")]
    assert [attempt.quotes_evidence for attempt in quoted] == [True, False]


def test_the_fit_learns_which_signal_marks_the_evidence():
    random = np.random.default_rng(0)
    values = random.random((40, fit.HITS, len(WEIGHTS))) * [name not in fit.FIXED for name in WEIGHTS]
    telling = values[:, :, fit.NAMES.index("reply")]
    sample = fit.Sample(values, (telling == telling.max(1, keepdims=True)).astype(int), np.ones(40))
    weights = fit.fit([sample])
    assert sample.recall(weights) == 1
    assert [weights[fit.NAMES.index(name)] for name in fit.FIXED] == [WEIGHTS[name] for name in fit.FIXED]


async def test_the_fit_scores_each_set_left_out(exams, tmp_path, capsys):
    await fit.main([str(exams / "a"), str(exams / "b"), "--home", str(tmp_path / "kept")])
    report = capsys.readouterr().out
    assert "| a | 1 | 1.000 | 1.000 | 1.000 |\n| b | 1 | 0.500 | 0.500 | 0.500 |" in report
