import gzip
import json

import pytest
from typer.testing import CliRunner

from backscroll.cli import app


@pytest.fixture
def ingest(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments, **options: CliRunner().invoke(
        app, ["ingest", "team", *map(str, arguments)], **options
    )


def test_the_run_ends_with_counts_and_reasons_and_a_second_adds_nothing(ingest, samples):
    first = ingest(samples / "discord.json")
    assert (first.exit_code, first.stdout.splitlines()) == (
        0,
        ["4 added, 0 duplicate, 2 skipped", "  1 joins and system notices", "  1 with no text"],
    )
    again = json.loads(ingest(samples / "discord.json", "--json").stdout)
    assert (again["accepted"], again["duplicates"], again["pending"]) == (0, 4, 0)
    assert again["skippedByReason"] == {"notice": 1, "no_text": 1}


def test_a_bad_line_fails_the_run_and_the_good_ones_are_stored(ingest):
    lines = b'{"content": "one"}\n{"content": "two", "timestamp": "soon"}\n{"content": "three"}\n'
    result = ingest("-", "--no-wait", input=gzip.compress(lines))
    assert result.exit_code == 1
    assert '<stdin>:2: "timestamp" is not a date: "soon"' in result.stderr
    assert result.stdout.startswith("2 added, 0 duplicate, 0 skipped\n1 could not be read")


@pytest.mark.parametrize("option", [("--timezone", "Mars/Olympus"), ("--format", "xml"), ("--session", "")])
def test_a_bad_option_is_a_wrong_call(ingest, samples, option):
    assert ingest(samples / "team.json", *option).exit_code == 2


def test_a_missing_file_is_one_line(ingest):
    result = ingest("nowhere.json")
    assert (result.exit_code, result.stderr) == (1, "backscroll: nowhere.json: No such file or directory\n")
