"""Score recall on exams whose evidence is known. docs/retrieval-scores.md has the method.

A set is a folder of exams (each a folder with messages.jsonl and questions.jsonl), or a LongMemEval file.
The models are the ones that the BACKSCROLL_* settings name.
"""

import argparse
import asyncio
import itertools
import sys
import tempfile
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AsyncExitStack, closing
from dataclasses import replace
from pathlib import Path

from backscroll import BackscrollError, Client, connect
from backscroll.client.embedded import EmbeddedTransport
from backscroll.inference.chat import ChatModel
from backscroll.recall.weights import WEIGHTS
from backscroll.settings import Settings
from backscroll.store.opensearch import OpenSearchStore
from benchmarks.peers import Mem0
from benchmarks.retrieval import scores
from benchmarks.retrieval.exams import Exam, Message, Question, padded, read_exams, read_lines
from benchmarks.retrieval.judge import is_correct
from benchmarks.retrieval.sitting import sit, sit_mem0, sit_split, study, without

CREDITS = """\
Recall@k is a retrieval score, not answer accuracy. Credit the data wherever you print a figure from it:
LoCoMo: Maharana, Lee, Tulyakov, Bansal, Barbieri and Fang, ACL 2024 (CC BY-NC 4.0).
BEAM: Tavakoli et al., arXiv:2510.27246. LongMemEval: Wu, Wang, Yu, Zhang, Chang and Yu, ICLR 2025.
REALTALK: Lee, Maharana, Pujara, Ren and Barbieri, arXiv:2502.13270.
Channel: messages from Kummerfeld et al., ACL 2019 (CC BY 4.0); the questions are model-labelled."""
KEPT_NAMESPACE = "exams"


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.retrieval", description=__doc__)
    add = parser.add_argument
    add("sets", nargs="+", type=Path, metavar="SET")
    backend = parser.add_mutually_exclusive_group().add_argument
    backend("--url", help="a running deployment, kafka://… or http://… (default: embedded, on SQLite)")
    backend("--opensearch", metavar="URL", help="run the engine in this process, on this OpenSearch")
    backend("--home", type=Path, help="keep the SQLite store here, so that the next run need not ingest")
    add("--exams", type=int, metavar="N", help="only the first N exams of each set")
    add("--ablate", action="store_true", help="score again without each channel and signal")
    add("--strangers", action="store_true", help="also ask each profile the previous exam's questions")
    add("--pad", type=int, default=1, metavar="TIMES", help="grow each profile with the other exams")
    add("--pad-with", type=Path, metavar="FILE", help="more messages, for when the other exams run out")
    add("--split", type=int, metavar="N", help="score again with each exam spread over N profiles")
    add("--judge", metavar="MODEL", help="have this model mark the answers")
    add("--mem0", action="store_true", help="score mem0 too (see benchmarks/peers.py)")
    options = parser.parse_args(arguments)
    if options.ablate and options.url:
        parser.error("--ablate changes weights in this process, so it cannot be used with --url")
    return options


def client_for(options: argparse.Namespace, scratch: Path) -> Client:
    namespace = KEPT_NAMESPACE if options.home else f"exams-{uuid.uuid4().hex[:8]}"
    if options.url:
        return connect(options.url, namespace)
    settings = Settings.load(home=options.home or scratch, opensearch_url=options.opensearch)
    store = OpenSearchStore(settings) if options.opensearch else None
    return Client(EmbeddedTransport(settings, store), namespace)


def conversations(options: argparse.Namespace, first: Path) -> Iterator[tuple[str, Iterable[Message]]]:
    """What a profile is padded with: the most like it first."""
    for path in dict.fromkeys([first, *options.sets]):
        yield from ((exam.name, exam.messages) for exam in read_exams(path))
    if options.pad_with:
        yield options.pad_with.name, read_lines(options.pad_with)


def exams_of(options: argparse.Namespace, path: Path) -> Iterator[Exam]:
    for exam in itertools.islice(read_exams(path), options.exams):
        yield padded(exam, options.pad, conversations(options, path)) if options.pad > 1 else exam


async def score(
    options: argparse.Namespace, path: Path, client: Client, judge: ChatModel | None, peer: Mem0 | None
) -> list[str]:
    """The sections of one set's report."""
    ours: list[scores.Attempt] = []
    theirs: list[scores.Attempt] = []
    spread: list[scores.Attempt] = []
    strangers: list[scores.Attempt] = []
    ablated: dict[str, list[scores.Attempt]] = defaultdict(list)
    previous: Sequence[Question] = ()
    for exam in exams_of(options, path):
        print(f"{exam.name}: {len(exam.messages)} messages", file=sys.stderr)
        profile = client.profile(f"{path.name} {exam.name}")
        try:
            await study(profile, exam)
            ours += await sit(profile, exam.questions)
            strangers += await sit(profile, previous if options.strangers else ())
            for name in WEIGHTS if options.ablate else ():
                with without(name):
                    ablated[name] += await sit(profile, exam.questions, answer=False)
        finally:
            if not options.home:
                await client.delete_profile(profile.name)
        if options.split:
            spread += await sit_split(client, profile.name, exam, options.split, keep=bool(options.home))
        theirs += sit_mem0(peer, exam) if peer else []
        previous = exam.questions
    if not ours:
        raise SystemExit(f"{path}: no questions")
    if judge:
        verdicts = await asyncio.gather(*(is_correct(judge, a.question, a.answer or "") for a in ours))
        ours = [replace(attempt, correct=verdict) for attempt, verdict in zip(ours, verdicts, strict=True)]

    sections = [f"## {path.name}", scores.by_kind(ours)]
    if strangers:
        answered = sum(bool(attempt.answer) for attempt in strangers)
        sections.append(f"Answered {answered} of {len(strangers)} questions about another conversation.")
    if spread:
        whole, parted = (scores.recall_at(some, scores.HEADLINE_DEPTH) or 0 for some in (ours, spread))
        sections.append(
            f"Over {options.split} profiles, recall@{scores.HEADLINE_DEPTH} is {parted:.3f} "
            f"({parted - whole:+.3f})."
        )
    if ablated:
        sections.append(scores.ablation(ours, ablated))
    if theirs:
        sections += [f"## {path.name}, mem0", scores.by_kind(theirs)]
    return sections


async def main(arguments: Sequence[str] | None = None) -> None:
    options = parse(arguments)
    async with AsyncExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        peer = stack.enter_context(closing(Mem0(scratch / "mem0"))) if options.mem0 else None
        client = await stack.enter_async_context(client_for(options, scratch / "store"))
        judge = ChatModel(options.judge, Settings.load()) if options.judge else None
        if judge:
            stack.push_async_callback(judge.close)
        for path in options.sets:
            print(*await score(options, path, client, judge, peer), sep="\n\n", end="\n\n", flush=True)
    print(CREDITS)


if __name__ == "__main__":
    try:
        asyncio.run(main())
    except BackscrollError as error:
        sys.exit(str(error))
