"""What the command leaves on a terminal and on disk."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import backscroll

HOSTILE = "The shed is locked\x9b2J \u202eby Inês."


@pytest.mark.parametrize("command", ["list", "summary", "export"])
def test_no_output_holds_what_a_terminal_would_obey(cli, command):
    assert cli("remember", "team", HOSTILE, "--json").json["content"] == HOSTILE
    for options in [[]] if command == "export" else [[], ["--json"]]:
        out = cli(command, "team", *options).out
        assert ("Inês" in out, "\x9b" in out, "\u202e" in out) == (True, False, False)


def test_an_ascii_locale_garbles_neither_arguments_nor_output():
    ascii_only = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [Path(sys.executable).with_name("backscroll"), "remember", "team", "The café is shut."]
    done = subprocess.run(command, env=ascii_only, capture_output=True, check=True)
    assert "The café is shut." in done.stdout.decode()


def test_a_channel_is_shown_by_its_name(cli):
    cli("ingest", "team", str(Path(__file__).parents[1] / "sources/cases/slack-share"))
    assert "#general" in cli("recall", "team", "When does the depot close?").out


def test_a_terminated_export_leaves_the_earlier_one_and_nothing_else(cli, monkeypatch, tmp_path):
    async def terminated(self):
        yield {"kind": "header"}
        signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(backscroll.Profile, "export", terminated)
    (folder := tmp_path / "backups").mkdir()
    (folder / "team.jsonl").write_text("earlier")
    assert cli("export", "team", str(folder / "team.jsonl")).code == 128 + signal.SIGTERM
    assert [path.read_text() for path in folder.iterdir()] == ["earlier"]
