from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest

from backscroll.sources.history import History
from backscroll.sources.reader import Options


@dataclass
class ReadResult:
    messages: list
    skipped: dict
    problems: list
    notes: list

    @property
    def texts(self):
        return [message.content for message in self.messages]

    @property
    def times(self):
        return [message.timestamp.isoformat() for message in self.messages]

    @property
    def names(self):
        return [(message.session_id, message.external_id) for message in self.messages]


@pytest.fixture(scope="session")
def samples():
    return Path(__file__).parent / "samples"


@pytest.fixture(scope="session")
def read():
    def read(*paths, forced=None, **options):
        problems = []
        with ExitStack() as resources:
            history = History(list(map(str, paths)), resources, Options(**options), forced, problems.append)
            messages = list(history.messages())
        return ReadResult(messages, dict(history.skipped), problems, [note.text for note in history.notes])

    return read


@pytest.fixture
def read_text(read, tmp_path, monkeypatch):
    """Saves a file under a bare name, and reads it."""
    monkeypatch.chdir(tmp_path)

    def read_text(name, text, **options):
        Path(name).write_bytes(text.encode() if isinstance(text, str) else text)
        return read(name, **options)

    return read_text
