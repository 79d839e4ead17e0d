"""Verification: eight questions of each finding, with the transcript in view."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from backscroll import metrics
from backscroll.inference.prompt import Prompt, Reply, quoted, section
from backscroll.pipeline.extract.asking import Ask
from backscroll.pipeline.extract.batches import work_through
from backscroll.pipeline.extract.finding import Finding, located
from backscroll.pipeline.extract.transcript import FORMAT, NEARBY_CHARACTERS, Transcript, render
from backscroll.pipeline.verify.grounding import doubts

BATCH_FINDINGS = 60


class Verdict(Reply):
    n: int
    failed: list[str] = Field(default_factory=list)
    verdict: Literal["pass", "correct", "drop"]
    content: str | None = None
    lines: list[int] = Field(default_factory=list)


class Verdicts(Reply):
    verdicts: list[Verdict]


VERIFY = Prompt(
    "verify",
    Verdicts,
    f"""\
You check candidate memories against the chat they were taken from.

{FORMAT}

Ask eight questions of each. Are the person, thing, place, time and organisation right? Is it complete, so \
that it makes sense alone? Is the relation (who did what to whom) right? Do its lines bear out every \
inference? A question, suggestion, joke or what-if does not make a thing so, and encouragement is not advice.

List under `failed` those it fails, then give a verdict:
- "pass": it is right as it stands.
- "correct": give the new `content` and all its `lines`, in their language, with only their numbers and \
dates or the day they were said. A "note:" names a fault: correct it or drop it.
- "drop": it is unsupported, chatter, or a repeat. Keep single facts: drop a sentence that joins them, or \
correct it to what it adds.

Reply with JSON only, one verdict for every candidate, in order:
{{"verdicts": [{{"n": 1, "verdict": "pass"}}, {{"n": 2, "failed": ["person"], "verdict": "correct", \
"content": "...", "lines": [7]}}]}}""",
)


async def verify(ask: Ask, transcript: Transcript, findings: Sequence[Finding]) -> list[Finding]:
    """Those that passed, and those that were corrected."""
    kept: list[Finding | None] = []

    async def step(batch: Sequence[Finding]) -> int:
        shown = transcript.around((line for finding in batch for line in finding.lines), NEARBY_CHARACTERS)
        candidates = [_candidate(n, finding) for n, finding in enumerate(batch, 1)]
        reply = await ask(VERIFY, f"{render('transcript', shown)}\n{section('candidates', candidates)}")
        verdicts = {verdict.n: verdict for verdict in reply.verdicts}
        for n, finding in enumerate(batch, 1):
            match verdicts.get(n):
                case Verdict(verdict="pass"):
                    kept.append(finding)
                case Verdict(verdict="correct", content=content, lines=lines) if content or lines:
                    numbers = lines or [line.number for line in finding.lines]
                    kept.append(located(content or finding.content, numbers, shown))
                case None:
                    return n - 1
            metrics.VERDICTS.labels(verdicts[n].verdict).inc()
        return len(batch)

    await work_through(findings, BATCH_FINDINGS, step)
    return [finding for finding in kept if finding]


def _candidate(n: int, finding: Finding) -> str:
    row = f"{n}. {quoted(finding.content)} lines {[line.number for line in finding.lines]}"
    return "; note: ".join([row, *doubts(finding)])
