"""Putting an exam to Backscroll, through its public client, and to mem0."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from backscroll import Candidate, Client, Profile
from backscroll.recall.weights import WEIGHTS
from benchmarks.peers import Mem0
from benchmarks.retrieval.exams import Exam, Question, split
from benchmarks.retrieval.scores import DEPTHS, HEADLINE_DEPTH, Attempt

_INGEST_SECONDS = 24 * 3600


async def study(profile: Profile, exam: Exam) -> None:
    receipt = await profile.ingest(exam.messages, timeout=_INGEST_SECONDS)
    if receipt.pending or receipt.failed:
        raise SystemExit(
            f"{exam.name}: {receipt.pending} pending and {receipt.failed} failed after ingestion"
        )


async def sit_split(client: Client, name: str, exam: Exam, count: int, *, keep: bool) -> list[Attempt]:
    """With the exam's sessions dealt out to so many profiles, and each question put to them all."""
    parts = {f"{name} {number + 1}/{count}": part for number, part in enumerate(split(exam, count))}
    try:
        for part_name, part in parts.items():
            await study(client.profile(part_name), part)
        first, *further = parts
        return await sit(client.profile(first), exam.questions, further=further)
    finally:
        for part_name in () if keep else parts:
            await client.delete_profile(part_name)


async def sit(
    profile: Profile,
    questions: Sequence[Question],
    *,
    answer: bool = True,
    further: Sequence[str] | None = None,
) -> list[Attempt]:
    attempts = []
    for question in questions:
        start = time.perf_counter()
        result = await profile.recall(
            question.text,
            limit=max(DEPTHS),
            answer=answer,
            reference_date=question.asked_at,
            profiles=further,
        )
        seconds = time.perf_counter() - start
        sources = {s.id: s.external_id for candidate in result.candidates for s in candidate.sources}
        context = sum(len(candidate.content) for candidate in result.candidates[:HEADLINE_DEPTH])
        cited = cited_messages(result.candidates, result.citations)
        attempts.append(
            Attempt(question, list(sources.values()), context, seconds, result.answer, cited=cited)
        )
    return attempts


def cited_messages(candidates: Sequence[Candidate], citations: Sequence[str]) -> list[str | None]:
    by_id = {candidate.id: candidate for candidate in candidates}
    return list(dict.fromkeys(source.external_id for id in citations for source in by_id[id].sources))


def sit_mem0(peer: Mem0, exam: Exam) -> list[Attempt]:
    peer.add(exam.name, exam.messages)
    attempts = []
    for question in exam.questions:
        start = time.perf_counter()
        found = peer.search(exam.name, question.text, max(DEPTHS))
        seconds = time.perf_counter() - start
        context = sum(len(hit.text) for hit in found[:HEADLINE_DEPTH])
        attempts.append(Attempt(question, [hit.external_id for hit in found], context, seconds))
    return attempts


@contextmanager
def without(name: str) -> Iterator[None]:
    """Switches one channel or signal off, for an engine in this process."""
    weight, WEIGHTS[name] = WEIGHTS[name], 0
    try:
        yield
    finally:
        WEIGHTS[name] = weight
