"""A model's recorded replies, served again. A line of the file holds `stage`, `prompt` and `reply`."""

import hashlib
import json
from pathlib import Path
from typing import Any

from backscroll.language.terms import query_terms
from backscroll.pipeline.classify.labels import Label
from infra.harness.model_script import items, question

Reply = dict[str, Any]
# Evidence with this share of another's terms stands in for it, as a message does for its memory.
SAME_EVIDENCE = 0.6


def read_lines(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8-sig") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def request_key(stage: str, prompt: str) -> str:
    """The instructions are left out: after changing a stage's, remove its lines to have it asked again."""
    return f"{stage}-{hashlib.sha256(prompt.encode()).hexdigest()[:10]}"


class Recording:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._replies: dict[str, Reply] = {}
        self._labels: dict[str, Reply] = {}
        self._answers: dict[str, tuple[list[str], str]] = {}
        self._analyses: dict[str, Reply] = {}
        if path.exists():
            for line in read_lines(path):
                self._learn(**line)

    def add(self, stage: str, prompt: str, reply: Reply) -> None:
        self._learn(stage, prompt, reply)
        with self._path.open("a", encoding="utf-8") as lines:
            print(
                json.dumps({"stage": stage, "prompt": prompt, "reply": reply}, ensure_ascii=False), file=lines
            )

    def exact(self, stage: str, prompt: str) -> Reply | None:
        return self._replies.get(request_key(stage, prompt))

    def adapted(self, stage: str, prompt: str) -> Reply | None:
        """Also when a search has put other memories in the prompt, or the same ones in another order."""
        if reply := self.exact(stage, prompt):
            return reply
        if stage == "classify":
            return self._renumbered_labels(prompt)
        if stage == "analyse":
            return self._analyses.get(question(prompt))
        if stage == "answer" and question(prompt) in self._answers:
            cited, answer = self._answers[question(prompt)]
            return {
                "evidence": [i.number for i in items(prompt, "evidence") if _says_any(i.text, cited)],
                "answer": answer,
            }
        return None

    def _learn(self, stage: str, prompt: str, reply: Reply) -> None:
        if stage == "classify":
            texts = {item.number: item.text for item in items(prompt, "known") + items(prompt, "new")}
            for label in reply["memories"]:
                earlier = self._labels.get(texts[label["n"]], {})
                conflicting = [texts.get(n) for n in Label.model_validate(label).conflicts_with]
                links = {
                    "same_as": texts.get(label.get("same_as")) or earlier.get("same_as"),
                    "conflicts_with": [*conflicting, *earlier.get("conflicts_with", [])],
                }
                self._labels[texts[label["n"]]] = label | links
        elif stage == "analyse":
            self._analyses[question(prompt)] = reply
        elif stage == "answer":
            cited = [item.text for item in items(prompt, "evidence") if item.number in reply["evidence"]]
            self._answers[question(prompt)] = cited, reply["answer"]
        self._replies[request_key(stage, prompt)] = reply

    def _renumbered_labels(self, prompt: str) -> Reply | None:
        new = items(prompt, "new")
        if any(item.text not in self._labels for item in new):
            return None
        numbers = {item.text: item.number for item in reversed(items(prompt, "known") + new)}

        def renumbered(n: int, label: Reply) -> Reply:
            conflicting = [numbers[text] for text in label["conflicts_with"] if text in numbers]
            return label | {"n": n, "same_as": numbers.get(label["same_as"]), "conflicts_with": conflicting}

        return {"memories": [renumbered(item.number, self._labels[item.text]) for item in new]}


def _says_any(text: str, cited: list[str]) -> bool:
    terms = set(query_terms(text))
    return any(len(terms.intersection(own)) >= SAME_EVIDENCE * len(own) for own in map(query_terms, cited))
