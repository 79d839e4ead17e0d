"""Measure when an answer with no model speaks and stays silent, and fit the confidence that decides it.

It always asks the short chats in benchmarks/answers/chats, whole and in pieces. Those in `unseen` are never
fitted on. A SET's profiles are also asked some questions of another of its exams, which they cannot answer.
The embedder is the one that the BACKSCROLL_* settings name.
"""

import argparse
import asyncio
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from backscroll.settings import Settings
from benchmarks.answers import chats
from benchmarks.answers.fit import fit, sample_of
from benchmarks.answers.trials import Trial, confidence_of, trials_of
from benchmarks.retrieval.__main__ import CREDITS
from benchmarks.retrieval.exams import Exam, read_exams
from benchmarks.retrieval.scores import Attempt, table

STRANGERS = 40
HEADS = ["Precision", "Answered right", "Update first", "Near miss quoted", "Other unanswerable quoted"]


def with_strangers(exams: Sequence[Exam]) -> Iterator[Exam]:
    for place, exam in enumerate(exams):
        others = exams[place - 1].questions if len(exams) > 1 else []
        some = others[:: len(others) // STRANGERS + 1]
        strangers = [replace(question, kind="stranger", evidence=frozenset()) for question in some]
        yield replace(exam, questions=[*exam.questions, *strangers])


def sets_of(paths: Sequence[Path]) -> Iterator[tuple[str, list[Exam]]]:
    for path in sorted(chats.FOLDER.glob("*/*.txt")):
        name, whole = f"{path.parent.name} {path.stem}", list(chats.read_chats(path))
        yield name, whole
        yield f"{name} in pieces", [piece for chat in whole for piece in chats.pieces(chat)]
    for path in paths:
        yield path.name, list(with_strangers(list(read_exams(path))))


def row(trials: Sequence[Trial]) -> list[object]:
    attempts = [trial.attempt() for trial in trials]
    own = [attempt for attempt in attempts if attempt.question.kind != "stranger"]
    unanswerable = [attempt for attempt in attempts if not attempt.question.evidence]
    return [
        _share([attempt.quotes_evidence for attempt in own if attempt.answer]),
        _share([attempt.quotes_evidence for attempt in own if attempt.question.evidence]),
        _share([_opens_right(attempt) for attempt in own if attempt.question.kind == "update"]),
        _share([bool(attempt.answer) for attempt in unanswerable if attempt.question.kind == "near miss"]),
        _share([bool(attempt.answer) for attempt in unanswerable if attempt.question.kind != "near miss"]),
    ]


def _opens_right(attempt: Attempt) -> bool:
    return attempt.question.answer in (attempt.answer or "").partition("\n")[0]


def _share(outcomes: Sequence[bool]) -> str:
    return f"{sum(outcomes) / len(outcomes):.2f} of {len(outcomes)}" if outcomes else ""


def report_fit(sets: Mapping[str, Sequence[Trial]]) -> None:
    samples = {
        name: sample_of(name, trials) for name, trials in sets.items() if not name.startswith("unseen")
    }
    rows = []
    for name, trials in sets.items():
        # A chat's pieces are left out with it.
        family = name.removesuffix(" in pieces")
        with confidence_of(fit(sample for other, sample in samples.items() if not other.startswith(family))):
            rows.append([name, *row(trials)])
    print("", table(["Fitted on the others", *HEADS], rows), "", sep="\n")
    print(*(f'"{name}": {weight},' for name, weight in fit(samples.values()).items()), sep="\n")


async def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.answers", description=__doc__)
    parser.add_argument("sets", nargs="*", type=Path, metavar="SET", help="as for benchmarks.retrieval")
    parser.add_argument("--home", type=Path, help="keep the SQLite store here, for the next run")
    parser.add_argument("--fit", action="store_true", help="print new weights for recall/rank/relevance.py")
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as scratch:
        settings = Settings.load(home=options.home or Path(scratch))
        sets = {name: await trials_of(name, exams, settings) for name, exams in sets_of(options.sets)}
    print(table(["Weights in use", *HEADS], [[name, *row(trials)] for name, trials in sets.items()]))
    if options.fit:
        report_fit(sets)
    if options.sets:
        print(f"\n{CREDITS}")


if __name__ == "__main__":
    asyncio.run(main())
