"""The full pass: everything worth remembering in a chunk."""

from collections.abc import Sequence

from pydantic import field_validator

from backscroll.inference.chat import ChatModel
from backscroll.inference.prompt import Prompt, Reply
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
Write each memory like this:
- One self-contained sentence about one thing. Things that could change separately get a memory each.
- In the language of the lines it comes from. Never translate.
- With names for "I", "you", "he" and "it". A speaker with no name is "the user" or "the assistant".
- About the right person: "Bo says he hates jazz", typed by Ana, is about Bo ("According to Ana, Bo ...").
- With numbers, names and identifiers exactly as typed. Never calculate or convert.
- With the bracketed date in place of words like "yesterday". Work out no date yourself. If such words have \
no bracket, keep them and add "(said on <the day>)".
- `lines` holds the numbers of the lines that state it, and no others. Lines in <earlier> have been dealt \
with: cite one only together with a line of <transcript> that needs it.

Reply with JSON only: {"memories": [{"lines": [4, 5], "content": "..."}]}. An empty list is a good answer \
when there is nothing to keep."""

FULL_PASS = Prompt(
    "extract",
    Findings,
    f"""\
You keep the long-term memory of a chat. From <transcript>, write down what someone would want to know weeks \
later.

{FORMAT}

Keep:
- facts about people, their work and their things: who they are, what they have, use, like, want, consider \
doing and think of things and of each other
- decisions, and standing instructions or preferences
- things that happened or are planned, with when, where, who with and why
- tasks that someone has taken on or is waiting for
- changes: what ended or was replaced, and what holds now
- problems that someone has, their causes, and the advice that people gave them, as advice

Leave out:
- greetings, thanks, jokes, status pings and other chatter
- questions, mere proposals and what-ifs ("Should we use X?", "If we had X ..."). Do keep a fact that a \
question states in passing, and a proposal once it is agreed
- an assistant's advice, explanations, examples and code, and whatever it repeats about the user. Do keep \
what it did, undertook or says of its own life

{WRITING}""",
)


async def read(
    chat: ChatModel, prompt: Prompt[Findings], transcript: Transcript, lines: Sequence[Line]
) -> list[Finding]:
    """What one of the two passes finds in a stretch of lines."""
    findings: list[Finding] = []

    async def step(batch: Sequence[Line]) -> int:
        earlier = transcript.before(batch[0])
        sections = [render("earlier", earlier)] if earlier else []
        reply = await chat.ask(prompt, "\n".join([*sections, render("transcript", batch)]))
        for found in reply.memories:
            finding = located(found.content, found.lines, [*earlier, *batch])
            if finding and finding.lines[-1].number >= batch[0].number:
                findings.append(finding)
        return len(batch)

    await work_through(lines, len(lines), step)
    return findings
