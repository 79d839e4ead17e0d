"""Judge the prompts on any model, or person, that can answer a folder of files.

    python -m benchmarks.replay FOLDER [--work WORK]

FOLDER holds `messages.jsonl` and `questions.jsonl`. A run ingests the messages and asks the questions, and
waits for the model's side to be played. WORK is FOLDER unless it is given.

Each request appears as `WORK/asked/STAGE/NAME.txt`, beside that stage's `INSTRUCTIONS`. Put its reply in
`NAME.json` there, or many in any `.jsonl` file, each line a NAME, a space and the reply. A request goes
once answered. Replies are kept in `WORK/replies.jsonl`, so a second run does not ask for them again.
At the end the answers and the cost are printed, and written with the memories to `WORK/review.md`.
"""

import argparse
import asyncio
import json
import shutil
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

from backscroll import Client, Profile
from backscroll.batching import batched
from backscroll.client.embedded import EmbeddedTransport
from backscroll.engine import Engine, Write
from backscroll.inference.chat import ChatModel
from backscroll.memories.context import ProfileContext
from backscroll.model.ids import DEFAULT_NAMESPACE, ProfileRef
from backscroll.model.limits import BATCH_MESSAGES
from backscroll.model.requests import Ingest
from backscroll.pipeline.classify.labels import CLASSIFY, request
from backscroll.pipeline.extract.by_model import ModelExtractor
from backscroll.pipeline.extract.extractor import ChunkMessages
from backscroll.pipeline.window import WindowPolicy, close_due_windows
from backscroll.settings import Settings
from backscroll.store.sqlite import SqliteStore
from benchmarks.mailbox import Mailbox
from benchmarks.model_cost import INGESTION, NEVER, cost_of
from infra.harness.model_server import ANY, Call, Hold, ModelServer
from infra.harness.recording import Recording, Reply, read_lines

PROFILE = "replay"
AT_ONCE = 500
COLLECT_SECONDS = 0.25
CHARACTERS_PER_TOKEN = 4
# The name by which `--classify-ahead` calls the model, so that those calls are told from the pipeline's.
AHEAD = "scripted-large"


class Replay:
    """Answers from the recording, and puts every other request in the mailbox."""

    def __init__(self, work: Path, *, loose: bool, ahead: bool) -> None:
        # A search may bring other neighbours this time, which is no reason to ask for the labels again.
        self._earlier = Recording(work / "replies.jsonl")
        self._recording = Recording(work / "replies.jsonl")
        self._loose, self._ahead = loose, ahead
        self.mailbox = Mailbox(work / "asked", self._recording)

    def __call__(self, call: Call) -> Reply | Hold:
        reply = self._recording.exact(call.stage, call.text)
        if not reply and call.body["model"] != AHEAD and (self._loose or call.stage != "answer"):
            reply = (self._recording if self._ahead else self._earlier).adapted(call.stage, call.text)
        return reply or self.mailbox.ask(call)

    async def collect(self) -> None:
        while True:
            self.mailbox.collect()
            await asyncio.sleep(COLLECT_SECONDS)


async def store_in_chunks(settings: Settings, messages: list[dict[str, Any]]) -> None:
    """With no stage running, so that extraction then finds every chunk waiting and takes them all at once."""
    store, ref = SqliteStore(settings.home), ProfileRef(DEFAULT_NAMESPACE, PROFILE)
    engine = await Engine.open(settings, store)
    try:
        for batch in batched(messages, BATCH_MESSAGES):
            write = Write(Ingest.parse({"messages": batch}), await store.stamp(ref.scope))
            await (await engine.write(ref, [write])).outcomes[0].result()
        policy = WindowPolicy(0, 0, engine.services.extractor.modelled)
        while (await close_due_windows(engine.stages.profile(ref), policy))[1] is not None:
            pass
    finally:
        await engine.close()


def classifying_ahead(chat: ChatModel) -> Any:
    """`ModelExtractor.extract`, which also has the chunk's findings labelled, with no stored memory shown."""
    extract = ModelExtractor.extract

    async def and_classify(self: ModelExtractor, profile: ProfileContext, chunk: ChunkMessages) -> Any:
        findings = await extract(self, profile, chunk)
        if isinstance(findings, list) and findings:
            await chat.ask(CLASSIFY, request([], findings))
        return findings

    return and_classify


async def examine(
    profile: Profile, messages: list[dict[str, Any]], questions: list[dict[str, Any]]
) -> list[str]:
    today = max(message["timestamp"] for message in messages)

    async def recall_all(*, answer: bool) -> list[Any]:
        asking = (profile.recall(q["question"], answer=answer, reference_date=today) for q in questions)
        return await asyncio.gather(*asking)

    # The questions' analyses depend on no memory, so they are asked for in the first round.
    status, _ = await asyncio.gather(profile.flush(timeout=NEVER), recall_all(answer=False))
    report = [f"# {status.messages} messages, {status.memories} memories, {status.failed} chunks failed"]
    report += ["", "## Answers"]
    for n, (asked, result) in enumerate(zip(questions, await recall_all(answer=True), strict=True), 1):
        report += ["", f"{n}. {asked['question']}", f"   - expected: {asked.get('answer') or '(nothing)'}"]
        report.append(f"   - given: {result.answer or '(nothing)'} {result.notice or ''}".rstrip())
    return report


async def memories(profile: Profile, messages: list[dict[str, Any]]) -> list[str]:
    texts = {(m.get("sessionId"), m.get("externalId")): m["content"] for m in messages}
    report = ["", "## The latest memories"]
    for n, memory in enumerate(reversed((await profile.list(status="all", limit=1000)).memories), 1):
        report += ["", f"{n}. [{memory.type}, {memory.topic}, {memory.status}] {memory.content}"]
        for source in memory.sources:
            words = json.dumps(
                texts.get((source.session_id, source.external_id), "")[:2000], ensure_ascii=False
            )
            report.append(f"   - {source.author or 'unnamed'}, {source.timestamp.date()}: {words}")
    return report


def cost(calls: Sequence[Call], messages: int) -> list[str]:
    report = ["", "## Cost", "", *cost_of([c for c in calls if c.stage in INGESTION], messages)]
    if answers := [call for call in calls if call.stage == "answer"]:
        sizes = [len(call.text) // CHARACTERS_PER_TOKEN for call in answers]
        report.append(
            f"  answer prompt tokens (characters / {CHARACTERS_PER_TOKEN}): "
            f"mean {statistics.mean(sizes):.0f}, most {max(sizes)}, "
            f"and {len(answers[0].instructions) // CHARACTERS_PER_TOKEN} of instructions"
        )
    return report


async def run(folder: Path, work: Path, *, loose: bool = False, ahead: bool = False) -> str:
    """Returns the answers and the cost, once every request has had its reply."""
    shutil.rmtree(work / "store", ignore_errors=True)
    messages, questions = read_lines(folder / "messages.jsonl"), read_lines(folder / "questions.jsonl")
    patient = {"llm_timeout": NEVER, "recall_timeout": NEVER, "llm_concurrency": AT_ONCE}
    replay = Replay(work, loose=loose, ahead=ahead)
    with ModelServer() as model:
        model.always(ANY, replay)
        settings = Settings.load(home=work / "store", consolidation_calls=0, **model.settings, **patient)
        await store_in_chunks(settings, messages)
        chat = ChatModel(AHEAD, settings)
        extract = classifying_ahead(chat) if ahead else ModelExtractor.extract
        # A chunk's prompts, until it is classified, do not depend on the chunks before it.
        with patch.multiple(ModelExtractor, chunks_at_once=AT_ONCE, extract=extract):
            async with Client(EmbeddedTransport(settings)) as client, asyncio.TaskGroup() as tasks:
                collecting = tasks.create_task(replay.collect())
                report = await examine(client.profile(PROFILE), messages, questions)
                listed = await memories(client.profile(PROFILE), messages)
                collecting.cancel()
        await chat.close()
    report += cost([call for call in model.calls if call.body["model"] != AHEAD], len(messages))
    (work / "review.md").write_text("\n".join([*report, *listed, ""]), encoding="utf-8")
    return "\n".join(report)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--work", type=Path, help="where the requests, replies, store and review go")
    parser.add_argument(
        "--loose", action="store_true", help="reuse an answer though its evidence has changed"
    )
    parser.add_argument(
        "--classify-ahead",
        action="store_true",
        help="ask for every chunk's labels at once, not one chunk after another. No stored memory\n"
        "is shown, so none replaces or restates one of another chunk",
    )
    arguments = parser.parse_args()
    for name in ("messages.jsonl", "questions.jsonl"):
        if not (arguments.folder / name).is_file():
            parser.error(f"{arguments.folder} holds no {name}")
    work = arguments.work or arguments.folder
    work.mkdir(parents=True, exist_ok=True)
    print(asyncio.run(run(arguments.folder, work, loose=arguments.loose, ahead=arguments.classify_ahead)))


if __name__ == "__main__":
    main()
