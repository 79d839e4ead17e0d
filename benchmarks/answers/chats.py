"""Short chats with questions, written and labelled by a model, as exams.

In a file, `# name` starts a chat, `Author: text` is a message, and an empty line lets a month pass.
A question starts with its kind's mark. After ` = ` come words that only its evidence holds.
"""

import itertools
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from backscroll.language.questions import asks
from benchmarks.retrieval.exams import Exam, Message, Question

FOLDER = Path(__file__).with_name("chats")

_KINDS = {"? ": "plain", "! ": "update", "~ ": "near miss"}
_START = datetime(2026, 1, 5, 9, tzinfo=UTC)
_PIECE_SIZES = (1, 2, 5)
_REPLY_WITHIN = 3


def read_chats(path: Path) -> Iterator[Exam]:
    for chat in f"\n{path.read_text(encoding='utf-8')}".split("\n# ")[1:]:
        name, *lines = chat.splitlines()
        messages = list(_messages([line for line in lines if line[:2] not in _KINDS]))
        questions = [_question(line, messages) for line in lines if line[:2] in _KINDS]
        yield Exam(f"{path.stem}-{name}", messages, questions)


def pieces(chat: Exam) -> Iterator[Exam]:
    """The chat cut into tiny profiles, each of which is asked everything and can answer little."""
    rest, sizes = list(chat.messages), itertools.cycle(_PIECE_SIZES)
    while rest:
        size = next(sizes)
        while size < len(rest) and any(asks(said["content"]) for said in rest[:size][-_REPLY_WITHIN:]):
            size += 1
        messages, rest = rest[:size], rest[size:]
        ids = {message["externalId"] for message in messages}
        questions = [
            Question(question.text, question.kind, question.answer, question.evidence & ids)
            for question in chat.questions
            # Without its update, the earlier statement is a fair answer.
            if question.kind != "update"
        ]
        yield Exam(f"{chat.name}-{messages[0]['externalId']}", messages, questions)


def _messages(lines: list[str]) -> Iterator[Message]:
    for number, line in enumerate(lines):
        if line:
            author, _, content = line.partition(": ")
            session = lines[:number].count("")
            yield {
                "sessionId": str(session),
                "externalId": str(number),
                "content": content,
                "timestamp": (_START + timedelta(days=30 * session, minutes=number)).isoformat(),
                **({"role": author} if author == "assistant" else {"author": author}),
            }


def _question(line: str, messages: list[Message]) -> Question:
    text, _, words = line[2:].partition(" = ")
    evidence = frozenset(said["externalId"] for said in messages if words and words in said["content"])
    if words and not evidence:
        raise SystemExit(f"No message holds the answer of: {line}")
    return Question(text, _KINDS[line[:2]], words, evidence)
