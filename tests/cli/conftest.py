import json
import sys
from dataclasses import dataclass

import pytest

from backscroll.cli import main


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs the real entry point in this process."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["backscroll", *arguments])
        with pytest.raises(SystemExit) as ended:
            main()
        return Run(ended.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def setenv(monkeypatch):
    return lambda variables: [monkeypatch.setenv(name, value) for name, value in variables.items()]
