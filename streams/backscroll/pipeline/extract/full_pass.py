"""The full pass: everything worth remembering in a chunk."""

from collections.abc import Sequence

from pydantic import field_validator

from backscroll.inference.prompt import Prompt, Reply
from backscroll.pipeline.extract.asking import Ask
from backscroll.pipeline.extract.batches import work_through
from backscroll.pipeline.extract.finding import Finding, located
from backscroll.pipeline.extract.transcript import FORMAT, Line, Transcript, render


class Found(Reply):
    lines: list[int]
    content: str


class Findings(Reply):
    memories: list[Found]

    @field_validator("memories")
    @classmethod
    def _not_all_blank(cls, memories: list[Found]) -> list[Found]:
        # A weak model fills in the shape and nothing else, which must not read as "nothing to keep".
        if memories and not any(found.content.strip(".…") for found in memories):
            raise ValueError("every memory is blank")
        return memories


WRITING = """\
Write each memory:
- as one self-contained sentence about one thing. Things that could change separately get a memory each
- in the language of its lines. Never translate
- with names for "I", "you", "he" and "it". A speaker with no name is "the user" or "the assistant"
- about the right person: "Bo says he hates jazz", typed by Ana, is "According to Ana, Bo ..."
- with numbers, names and identifiers exactly as typed. Never calculate or convert
- with the bracketed date for words like "yesterday". With no bracket, keep them and add "(said on <the day>)"
- with `lines`: only those that state it

Reply with JSON only: {"memories": [{"lines": [4, 5], "content": "..."}]}. The list may be empty."""

FULL_PASS = Prompt(
    "extract",
    Findings,
    f"""\
You keep the long-term memory of a chat. From <transcript>, write down what someone would want to know weeks \
later. <earlier> has been dealt with: cite it only with a line of <transcript> that needs it.

{FORMAT}

Keep:
- facts about people, their work and things: who they are, what they have, use, like, want, consider and think
- decisions, standing instructions, and tasks that someone has taken on or awaits
- what happened or is planned, with when, where, who with and why
- changes: what ended, and what holds now
- problems, their causes, and concrete advice that people gave, as advice

Leave out:
- greetings, thanks, jokes and other chatter. Praise, sympathy and encouragement ("keep going") are not advice
- questions, proposals and what-ifs. Do keep a fact that a question states, and a proposal once agreed
- an assistant's advice, explanations and code, and what it repeats about the user. Do keep what it did, \
undertook or says of its own life

{WRITING}""",
)


async def read(ask: Ask, transcript: Transcript, lines: Sequence[Line]) -> list[Finding]:
    findings: list[Finding] = []

    async def step(batch: Sequence[Line]) -> int:
        earlier = transcript.before(batch[0])
        sections = [render("earlier", earlier)] if earlier else []
        reply = await ask(FULL_PASS, "\n".join([*sections, render("transcript", batch)]))
        findings.extend(about(batch, reply, [*earlier, *batch]))
        return len(batch)

    await work_through(lines, len(lines), step)
    return findings


def about(asked: Sequence[Line], reply: Findings, shown: Sequence[Line]) -> list[Finding]:
    """Without those that rest only on lines that were shown as context."""
    numbers = {line.number for line in asked}
    findings = (located(found.content, found.lines, shown) for found in reply.memories)
    return [f for f in findings if f and any(line.number in numbers for line in f.lines)]
