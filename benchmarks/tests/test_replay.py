"""A run whose model is played through files."""

import asyncio
import json

import pytest

from benchmarks import replay
from infra.harness.model_script import SCRIPT

CITIES = ["Porto", "Oslo", "Lima", "Cairo", "Quito", "Riga"]


@pytest.mark.parametrize("ahead", [False, True])
async def test_every_chunk_is_asked_about_at_once_and_a_second_run_asks_nothing(tmp_path, monkeypatch, ahead):
    monkeypatch.setattr("benchmarks.mailbox.SETTLED_SECONDS", 0)
    monkeypatch.setattr(replay, "COLLECT_SECONDS", 0.01)
    messages = [
        {"sessionId": city, "author": f"P{n}", "content": f"I live in {city}.", "timestamp": "2026-01-05"}
        for n, city in enumerate(CITIES)
    ]
    (tmp_path / "messages.jsonl").write_text("\n".join(map(json.dumps, messages)))
    (tmp_path / "questions.jsonl").write_text(json.dumps({"question": "Who lives in Oslo?", "answer": "P1"}))
    asked = tmp_path / "asked"

    run = asyncio.create_task(replay.run(tmp_path, tmp_path, ahead=ahead))
    while len(list(asked.glob("extract/*.txt"))) < len(CITIES) and not run.done():
        await asyncio.sleep(0.01)
    while not run.done():
        for request in asked.glob("*/*.txt"):
            reply = json.dumps(SCRIPT[request.parent.name](request.read_text()))
            request.with_suffix(".jsonl").write_text(f"{request.stem} {{}}\n{request.stem} {reply}\n")
        await asyncio.sleep(0.02)

    assert "6 memories" in run.result()
    assert "ingestion   3.000 calls" in run.result()
    assert "Field required" in (asked / "errors.log").read_text()
    assert "Oslo" in (await replay.run(tmp_path, tmp_path, loose=True, ahead=ahead)).partition("given:")[2]
