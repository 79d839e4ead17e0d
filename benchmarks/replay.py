"""Judge the prompts on any model, or person, that can answer a folder of files.

    python -m benchmarks.replay FOLDER

FOLDER holds `messages.jsonl` and `questions.jsonl`. A run ingests the messages and asks the questions, with
the model's side played from `FOLDER/replies.jsonl`. Each request with no recorded reply is written to
`FOLDER/asked/NAME.txt`. Put its reply in `NAME.json` beside it, and run again. When none is left, the
memories and answers are in `FOLDER/review.md`, and the embedded store is in `FOLDER/store`.
"""

import argparse
import asyncio
import json
import shutil
import time
from pathlib import Path
from typing import Any

from backscroll import Client, Profile
from backscroll.client.embedded import EmbeddedTransport
from backscroll.settings import Settings
from infra.harness.model_server import ANY, Call, Hold, ModelServer
from infra.harness.recording import Recording, Reply, read_lines, request_key

PROFILE = "replay"
QUIET_SECONDS = 4
NEVER = 86_400
_SEPARATOR = "\n\n===== USER =====\n"


class Replay:
    """Answers from the recording, and holds every other request open."""

    def __init__(self, recording: Recording, *, loose: bool) -> None:
        self._recording = recording
        self._loose = loose
        self.unanswered: dict[str, Call] = {}
        self.last_call = time.monotonic()

    def __call__(self, call: Call) -> Reply | Hold:
        self.last_call = time.monotonic()
        find = self._recording.adapted if self._loose or call.stage != "answer" else self._recording.exact
        if reply := find(call.stage, call.text):
            return reply
        self.unanswered[request_key(call.stage, call.text)] = call
        return Hold()

    async def stuck(self) -> None:
        while not self.unanswered or time.monotonic() - self.last_call < QUIET_SECONDS:
            await asyncio.sleep(0.1)


def take_replies(asked: Path, recording: Recording) -> None:
    for request in sorted(asked.glob("*.txt")):
        if (reply := request.with_suffix(".json")).exists():
            prompt = request.read_text(encoding="utf-8").partition(_SEPARATOR)[2].removesuffix("\n")
            try:
                recording.add(request.stem.partition("-")[0], prompt, json.loads(reply.read_bytes()))
            except (ValueError, LookupError, TypeError) as error:
                raise SystemExit(f"{reply} is not the reply that was asked for: {error!r}") from None
            reply.unlink()
        request.unlink()


async def review(profile: Profile, messages: list[dict[str, Any]], questions: list[dict[str, Any]]) -> str:
    today = max(message["timestamp"] for message in messages)

    async def recall_all(*, answer: bool) -> list[Any]:
        asking = (profile.recall(q["question"], answer=answer, reference_date=today) for q in questions)
        return await asyncio.gather(*asking)

    await profile.ingest(messages, wait=False)
    # The questions' analyses depend on no memory, so they are asked for in the first round.
    status, _ = await asyncio.gather(profile.flush(timeout=NEVER), recall_all(answer=False))
    texts = {
        (message.get("sessionId"), message.get("externalId")): message["content"] for message in messages
    }
    report = [f"# {status.messages} messages, {status.failed} chunks failed", "", "## Memories"]
    for n, memory in enumerate(reversed((await profile.list(status="all", limit=1000)).memories), 1):
        report += ["", f"{n}. [{memory.type}, {memory.topic}, {memory.status}] {memory.content}"]
        for source in memory.sources:
            words = json.dumps(
                texts.get((source.session_id, source.external_id), "")[:2000], ensure_ascii=False
            )
            report.append(f"   - {source.author or 'unnamed'}, {source.timestamp.date()}: {words}")
    report += ["", "## Answers"]
    for n, (asked, result) in enumerate(zip(questions, await recall_all(answer=True), strict=True), 1):
        report += ["", f"{n}. {asked['question']}", f"   - expected: {asked.get('answer') or '(nothing)'}"]
        report.append(f"   - given: {result.answer or '(nothing)'} {result.notice or ''}".rstrip())
    return "\n".join(report) + "\n"


async def run_round(folder: Path, replay: Replay) -> str | None:
    """The review, if every request had a reply."""
    shutil.rmtree(folder / "store", ignore_errors=True)
    messages, questions = read_lines(folder / "messages.jsonl"), read_lines(folder / "questions.jsonl")
    patient = {"llm_timeout": NEVER, "recall_timeout": NEVER, "llm_concurrency": 64}
    with ModelServer() as model:
        model.always(ANY, replay)
        settings = Settings.load(home=folder / "store", **model.settings, **patient)
        async with Client(EmbeddedTransport(settings)) as client:
            work = asyncio.create_task(review(client.profile(PROFILE), messages, questions))
            waiting = [work, asyncio.create_task(replay.stuck())]
            await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
            report = work.result() if work.done() else None
            for task in waiting:
                task.cancel()
            await asyncio.gather(*waiting, return_exceptions=True)
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--loose", action="store_true", help="reuse an answer though its evidence has changed"
    )
    arguments = parser.parse_args()
    folder: Path = arguments.folder
    for name in ("messages.jsonl", "questions.jsonl"):
        if not (folder / name).is_file():
            parser.error(f"{folder} holds no {name}")
    asked = folder / "asked"
    asked.mkdir(exist_ok=True)
    recording = Recording(folder / "replies.jsonl")
    take_replies(asked, recording)
    replay = Replay(recording, loose=arguments.loose)
    if report := asyncio.run(run_round(folder, replay)):
        (folder / "review.md").write_text(report, encoding="utf-8")
        print(f"Done: see {folder / 'review.md'}")
        return
    for key, call in sorted(replay.unanswered.items()):
        request = f"===== SYSTEM =====\n{call.instructions}{_SEPARATOR}{call.text}\n"
        (asked / f"{key}.txt").write_text(request, encoding="utf-8")
        print(asked / f"{key}.txt")
    print(f"{len(replay.unanswered)} requests wait for a reply")


if __name__ == "__main__":
    main()
