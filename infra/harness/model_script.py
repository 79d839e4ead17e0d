"""Reads our prompts back, and answers each stage from the no-model rules: sensible, and always the same."""

import json
import re
from dataclasses import dataclass
from datetime import UTC, datetime

from backscroll.language.terms import query_terms
from backscroll.rules.statements import read_note, read_statements

STRING = r'"(?:[^"\\]|\\.)*"'
ROW = re.compile(
    rf"(?:(?P<author>{STRING}|[^(\"]+) )?\((?P<role>user|assistant)(?:, in thread {STRING})?\): "
)
SENTENCE = re.compile(rf"\[(\d+)\] ({STRING})")
ITEM = re.compile(rf"(\d+)\. (?:\((?P<before>(?:{STRING}|[^)\"])*)\) )?(?P<text>{STRING})(?P<after>.*)")
SOME_DAY = datetime(2025, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Line:
    number: int
    author: str | None
    role: str
    text: str


@dataclass(frozen=True)
class Item:
    """A candidate, a known or new memory, or a piece of evidence."""

    number: int
    text: str
    notes: str

    @property
    def author(self):
        found = re.search(rf" by ({STRING})", self.notes)
        if found:
            return json.loads(found[1])
        # The classifier is not told of a speaker with whose name the memory opens.
        opening = re.match(r"([^:]+): ", self.text)
        return opening[1] if opening else None


def rows(prompt, tag):
    found = re.search(rf"^<{tag}>\n(.*?)^</{tag}>", prompt, re.DOTALL | re.MULTILINE)
    return found[1].split("\n")[:-1] if found else []


def lines(prompt, tag="transcript"):
    found = []
    for row in rows(prompt, tag):
        if label := ROW.match(row):
            author = label["author"]
            author = json.loads(author) if author and author.startswith('"') else author
            sentences = SENTENCE.findall(row, label.end())
            found += [
                Line(int(number), author, label["role"], json.loads(text)) for number, text in sentences
            ]
    return found


def items(prompt, tag):
    matches = (ITEM.fullmatch(row) for row in rows(prompt, tag) if not row.startswith(("# ", "Said on ")))
    return [Item(int(m[1]), json.loads(m["text"]), m["before"] or m["after"]) for m in matches]


def question(prompt):
    return json.loads(re.search(rf"^Question: ({STRING})", prompt, re.MULTILINE)[1])


def extract(prompt):
    return {
        "memories": [
            {"lines": [line.number], "content": f"{line.author}: {line.text}" if line.author else line.text}
            for line in lines(prompt)
            if line.role == "user" and read_statements(line.text, line.author, None, SOME_DAY)
        ]
    }


def detail(prompt):
    return {"memories": [m for m in extract(prompt)["memories"] if re.search(r"\d", m["content"])]}


def verify(prompt):
    return {"verdicts": [{"n": item.number, "verdict": "pass"} for item in items(prompt, "candidates")]}


def classify(prompt):
    earlier = [(item, _reading(item)) for item in items(prompt, "known")]
    labels = []
    for item in items(prompt, "new"):
        reading = _reading(item)
        subject, _, attribute = (reading.topic or "").partition(".")
        sharing = [(other.number, theirs.claim) for other, theirs in earlier if theirs.topic == reading.topic]
        same = next((number for number, claim in sharing if claim == reading.claim), None)
        words = " ".join(query_terms(item.text)[:3])
        labels.append(
            {
                "n": item.number,
                "type": reading.type,
                "subject": subject or None,
                "attribute": attribute or None,
                "summary": item.text[:80],
                "questions": [f"{opening} {words}?" for opening in ("What about", "Who said", "When was")],
                "same_as": same,
                "conflicts_with": [sharing[-1][0]] if sharing and reading.exclusive and not same else [],
            }
        )
        earlier.append((item, reading))
    return {"memories": labels}


def _reading(item):
    return read_note(item.text.removeprefix(f"{item.author}: "), item.author, None, SOME_DAY)


def analyse(prompt):
    return {"topic_keys": [], "terms": [], "hypothetical_answer": " ".join(query_terms(question(prompt)))}


def answer(prompt):
    """The current evidence with most of the question's words: the latest of those, and a memory if it can."""
    terms = set(query_terms(question(prompt)))

    def merit(item):
        shared = terms.intersection(query_terms(f"{item.author or ''} {item.text}"))
        return len(shared), "memory" in item.notes, item.number

    current = [item for item in items(prompt, "evidence") if "replaced" not in item.notes]
    best = max(current, key=merit, default=None)
    if best is None or not merit(best)[0]:
        return {"evidence": [], "answer": ""}
    return {"evidence": [best.number], "answer": best.text}


def catch_up(prompt):
    """Each item that is more than a plain message, in its own words."""
    points = [
        {"kind": item.notes.partition(",")[0], "items": [item.number], "text": item.text}
        for item in items(prompt, "items")
    ]
    return {"points": [point for point in points if point["kind"] != "message"]}


SCRIPT = {
    "extract": extract,
    "detail": detail,
    "verify": verify,
    "classify": classify,
    "analyse": analyse,
    "answer": answer,
    "catch_up": catch_up,
    "check": lambda prompt: {"ready": True},
}
