import sys

import pytest
from typer.testing import CliRunner

from backscroll.cli import app


@pytest.fixture(autouse=True)
def away_from_any_env_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("name", "setting"), [("slack", "SLACK_BOT_TOKEN"), ("matrix", "MATRIX_URL")])
def test_a_missing_setting_is_named(name, setting):
    result = CliRunner().invoke(app, ["watch", name])
    assert (result.exit_code, f"BACKSCROLL_{setting} is not set" in result.stderr) == (1, True)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, "backscroll.bots.matrix", raising=False)
    monkeypatch.setitem(sys.modules, "nio", None)
    result = CliRunner().invoke(app, ["watch", "matrix"])
    assert (result.exit_code, "'.[matrix]'" in result.stderr) == (1, True)
