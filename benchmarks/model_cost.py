"""Count the model calls and prompt characters that ingestion and recall cost.

    python -m benchmarks.model_cost FOLDER...

Each folder holds `messages.jsonl` and `questions.jsonl`. A folder that also holds `replies.jsonl` (see
`benchmarks.replay`) is played from it. Otherwise the scripted model stands in, made talkative: the later
steps cost more the more a model finds, so it makes a memory of every sentence of eight words or more.
"""

import argparse
import asyncio
import itertools
import json
import random
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from backscroll import Client
from backscroll.client.embedded import EmbeddedTransport
from backscroll.pipeline.window import WindowPolicy
from backscroll.settings import Settings
from infra.harness.model_script import lines
from infra.harness.model_server import ANY, Call, ModelServer
from infra.harness.recording import Recording, Reply, read_lines

NEVER = 86_400
INGESTION = ("extract", "detail", "verify", "classify")
QUESTIONS = 20
MEMORABLE_WORDS = 8
CREDIT = "The figures in docs/models.md use LoCoMo (Maharana et al., ACL 2024; CC BY-NC 4.0)."

Message = dict[str, Any]


def talkative(call: Call) -> Reply:
    said = [line for line in lines(call.text) if len(line.text.split()) >= MEMORABLE_WORDS]
    return {"memories": [{"lines": [line.number], "content": f"{line.author}: {line.text}"} for line in said]}


def characters(call: Call) -> int:
    """The schema counts too, since a server may put it in the prompt."""
    return len(call.instructions) + len(call.text) + len(json.dumps(call.body.get("response_format", "")))


def cost_line(name: str, calls: Sequence[Call], count: int, unit: str) -> str:
    size = sum(map(characters, calls))
    return f"  {name:<10} {len(calls) / count:6.3f} calls {size / count:7.0f} prompt characters per {unit}"


def cost_of(calls: Sequence[Call], messages: int) -> list[str]:
    """By stage of ingestion, and in all."""
    stages = {stage: [call for call in calls if call.stage == stage] for stage in INGESTION}
    return [
        cost_line(name, made, messages, "message") for name, made in (stages | {"ingestion": calls}).items()
    ]


def windows(messages: list[Message], policy: WindowPolicy, mean_seconds: float) -> Iterator[list[Message]]:
    """As they would close if the messages arrived at random, that far apart on average."""
    gaps = random.Random(0)
    for _, session in itertools.groupby(messages, key=lambda message: message.get("sessionId")):
        window: list[Message] = []
        first = last = 0
        for message in session:
            now = last + round(gaps.expovariate(1 / mean_seconds) * 1000)
            if window and now >= policy.closes(first, last):
                yield window
                window = []
            first, last = first if window else now, now
            window.append(message)
        yield window


async def measure(folder: Path, every: float | None, limit: int | None) -> None:
    messages = read_lines(folder / "messages.jsonl")[:limit]
    questions = read_lines(folder / "questions.jsonl")[:QUESTIONS]
    with ModelServer() as model, tempfile.TemporaryDirectory() as home:
        if (folder / "replies.jsonl").exists():
            recording = Recording(folder / "replies.jsonl")
            model.always(ANY, lambda call: recording.adapted(call.stage, call.text))
        else:
            model.always("extract", talkative)
        settings = Settings.load(home=Path(home), **model.settings)
        policy = WindowPolicy.of(settings, modelled=True)
        async with Client(EmbeddedTransport(settings)) as client:
            profile = client.profile("cost")
            for window in windows(messages, policy, every) if every else [messages]:
                await profile.ingest(window, timeout=NEVER)
            status, ingestion = await profile.status(), list(model.calls)
            for question in questions:
                await profile.recall(question["question"])
    print(
        f"{folder.name}: {len(messages)} messages, {status.memories} memories, {status.failed} chunks failed"
    )
    print(*cost_of(ingestion, len(messages)), sep="\n")
    print(cost_line("recall", model.calls[len(ingestion) :], max(len(questions), 1), "question"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--every", type=float, metavar="SECONDS", help="as a live chat, on a simulated clock")
    parser.add_argument("--messages", type=int, metavar="N", help="only the first N")
    arguments = parser.parse_args()
    for folder in arguments.folders:
        if not (folder / "messages.jsonl").is_file():
            parser.error(f"{folder} holds no messages.jsonl")
        asyncio.run(measure(folder, arguments.every, arguments.messages))
    print(CREDIT)


if __name__ == "__main__":
    main()
