"""Exams: a profile's messages, and questions whose evidence is known."""

import gzip
import itertools
import json
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import ijson

Message = dict[str, Any]

_LONGMEMEVAL_TIME = "%Y/%m/%d (%a) %H:%M"


@dataclass(frozen=True)
class Question:
    text: str
    kind: str
    answer: str
    evidence: frozenset[str]
    """External ids. Empty if the messages do not hold the answer."""
    asked_at: datetime | None = None


@dataclass(frozen=True)
class Exam:
    name: str
    messages: Sequence[Message]
    questions: Sequence[Question]


def read_exams(path: Path) -> Iterator[Exam]:
    """One exam's folder, a folder of such folders, or a LongMemEval file."""
    if path.is_file():
        return _longmemeval(path)
    folders = sorted(found.parent for found in path.rglob("questions.jsonl"))
    if not folders:
        raise SystemExit(f"{path}: no folder here holds a questions.jsonl")
    return map(_folder, folders)


def read_lines(path: Path) -> Iterator[dict[str, Any]]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as lines:
        yield from (json.loads(line) for line in lines if line.strip())


def padded(exam: Exam, times: int, others: Iterable[tuple[str, Iterable[Message]]]) -> Exam:
    """The exam with `times` as many messages, the rest from other conversations, each in its own sessions."""
    wanted = (times - 1) * len(exam.messages)
    filler = (
        _renamed(message, name) for name, messages in others if name != exam.name for message in messages
    )
    padding = list(itertools.islice(filler, wanted))
    if len(padding) < wanted:
        raise SystemExit(f"{exam.name} needs {wanted} more messages, not {len(padding)}: add --pad-with FILE")
    return replace(exam, name=f"{exam.name}-x{times}", messages=[*exam.messages, *padding])


def split(exam: Exam, count: int) -> list[Exam]:
    """Its sessions, dealt out in turn. Those of an exam with too few are each cut into stretches."""
    sessions: dict[str | None, list[Message]] = {}
    for message in exam.messages:
        sessions.setdefault(message.get("sessionId"), []).append(message)
    cuts = math.ceil(count / len(sessions))
    hands = [
        messages[cut * len(messages) // cuts : (cut + 1) * len(messages) // cuts]
        for messages in sessions.values()
        for cut in range(cuts)
    ]
    return [replace(exam, messages=[m for hand in hands[n::count] for m in hand]) for n in range(count)]


def _renamed(message: Message, conversation: str) -> Message:
    names = ("sessionId", "externalId", "threadId")
    return message | {name: f"{conversation}/{message[name]}" for name in names if message.get(name)}


def _folder(folder: Path) -> Exam:
    questions = [
        Question(line["question"], line["kind"], str(line["answer"]), frozenset(line["evidence"]))
        for line in read_lines(folder / "questions.jsonl")
    ]
    return Exam(folder.name, list(read_lines(folder / "messages.jsonl")), questions)


def _longmemeval(path: Path) -> Iterator[Exam]:
    # Each question has a history of its own, and the largest file is gigabytes long.
    with path.open("rb") as file:
        yield from map(_instance, ijson.items(file, "item"))


def _instance(item: dict[str, Any]) -> Exam:
    messages, evidence = [], set()
    sessions = zip(
        item["haystack_session_ids"], item["haystack_dates"], item["haystack_sessions"], strict=True
    )
    for place, (session_id, started, turns) in enumerate(sessions):
        for number, turn in enumerate(turns):
            if not turn["content"].strip():
                continue
            messages.append(
                {
                    "sessionId": session_id,
                    "externalId": f"{place}:{number}",
                    "role": turn["role"],
                    "content": turn["content"],
                    "timestamp": (_moment(started) + timedelta(seconds=number)).isoformat(),
                }
            )
            if turn.get("has_answer"):
                evidence.add(f"{place}:{number}")
    unanswerable = item["question_id"].endswith("_abs")
    question = Question(
        item["question"],
        "abstention" if unanswerable else item["question_type"],
        str(item["answer"]),
        frozenset(() if unanswerable else evidence),
        _moment(item["question_date"]),
    )
    return Exam(item["question_id"], messages, [question])


def _moment(text: str) -> datetime:
    return datetime.strptime(text, _LONGMEMEVAL_TIME).replace(tzinfo=UTC)
