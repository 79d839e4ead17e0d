"""A model's side, as files: requests are written to a folder, and replies read from it."""

import json
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from infra.harness.model_server import PROMPTS, Call, Hold
from infra.harness.recording import Recording, request_key

# A file that was changed more recently may be half written.
SETTLED_SECONDS = 0.5

_SHAPES = {prompt.stage: prompt.reply for prompt in PROMPTS}


class Mailbox:
    def __init__(self, folder: Path, recording: Recording) -> None:
        self._folder = folder
        self._recording = recording
        self._waiting: dict[str, tuple[Call, Hold]] = {}
        self._lock = threading.Lock()
        for request in folder.glob("*/*-*.txt"):
            request.unlink()

    def ask(self, call: Call) -> Hold:
        """Holds the call until its reply is there."""
        name, folder = request_key(call.stage, call.text), self._folder / call.stage
        with self._lock:
            if name not in self._waiting:
                hold = Hold(then=lambda _: self._recording.exact(call.stage, call.text))
                self._waiting[name] = call, hold
                folder.mkdir(parents=True, exist_ok=True)
                _write(folder / "INSTRUCTIONS", call.instructions)
                _write(folder / f"{name}.txt", call.text)
            return self._waiting[name][1]

    def collect(self) -> None:
        """Takes the replies that have appeared. One that cannot be used is named in `errors.log`."""
        for path in [*self._folder.glob("*/*.json"), *self._folder.glob("*/*.jsonl")]:
            if time.time() - path.stat().st_mtime < SETTLED_SECONDS:
                continue
            for name, text in _replies(path):
                try:
                    self._deliver(name, json.loads(text))
                except (ValueError, LookupError, TypeError) as error:
                    with (self._folder / "errors.log").open("a", encoding="utf-8") as log:
                        print(f"{path.name}: {name[:40]}: {error!r}", file=log)
            path.unlink()

    def _deliver(self, name: str, reply: Any) -> None:
        with self._lock:
            if name not in self._waiting:
                raise LookupError("no request of this name is waiting")
            call, hold = self._waiting[name]
            _SHAPES[call.stage].model_validate(reply)
            self._recording.add(call.stage, call.text, reply)
            del self._waiting[name]
            (self._folder / call.stage / f"{name}.txt").unlink(missing_ok=True)
        hold.release()


def _replies(path: Path) -> Iterator[tuple[str, str]]:
    text = path.read_text(encoding="utf-8", errors="replace")
    if path.suffix == ".json":
        yield path.stem, text
        return
    for line in filter(str.strip, text.split("\n")):
        name, _, reply = line.strip().partition(" ")
        yield name, reply


def _write(path: Path, text: str) -> None:
    """So that a reader never sees half of it."""
    draft = path.with_suffix(".part")
    draft.write_text(f"{text}\n", encoding="utf-8")
    draft.replace(path)
