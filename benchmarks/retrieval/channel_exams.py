"""Make exams of the model-labelled questions in channel/ and the IRC sessions that they ask about."""

import argparse
import json
import shutil
from pathlib import Path

from benchmarks.retrieval.exams import read_lines

QUESTIONS = Path(__file__).with_name("channel")


def write_exams(log: Path, folder: Path) -> None:
    messages = list(read_lines(log))
    session_of = {message["externalId"]: message["sessionId"] for message in messages}
    for questions in sorted(QUESTIONS.glob("*.jsonl")):
        sessions = {session_of[id] for line in read_lines(questions) for id in line["evidence"]}
        (exam := folder / questions.stem).mkdir(parents=True, exist_ok=True)
        shutil.copy(questions, exam / "questions.jsonl")
        lines = (json.dumps(message) + "\n" for message in messages if message["sessionId"] in sessions)
        (exam / "messages.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.retrieval.channel_exams", description=__doc__)
    parser.add_argument("log", type=Path, help="ubuntu-irc.jsonl.gz")
    parser.add_argument("folder", type=Path, help="where to write the exams")
    options = parser.parse_args()
    write_exams(options.log, options.folder)
