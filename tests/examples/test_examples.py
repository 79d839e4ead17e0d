import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as LoopbackServer

import backscroll
from examples import chat_agent, code_review, compaction_hook
from tests.support.conversation import contents
from tests.support.servers import required


def calls(tool, **arguments):
    function = {"name": tool, "arguments": json.dumps(arguments)}
    return {"tool_calls": [{"id": "call-1", "type": "function", "function": function}]}


@pytest.fixture
async def model(monkeypatch):
    """A chat endpoint that gives `replies` in turn. The shared one takes no conversation with tools."""
    replies, contexts = [], []

    async def complete(request):
        contexts.append((await request.json())["messages"])
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", **replies.pop(0)}}
        return web.json_response({"id": "1", "object": "chat.completion", "choices": [choice]})

    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    async with LoopbackServer(app) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", str(server.make_url("/v1")))
        monkeypatch.setenv("OPENAI_API_KEY", "unused")
        yield replies, contexts


async def test_the_chat_agent_recalls_what_compaction_took_out_of_its_context(model, monkeypatch, capsys):
    replies, contexts = model
    turns = [
        ("The staging port is 8080.", [{"content": "Okay."}]),
        ("Tell me a story.", [{"content": "Once upon a time.".ljust(chat_agent.COMPACT_AT_CHARACTERS, ".")}]),
        ("Which port was it?", [calls("recall", query="What is the staging port?"), {"content": "Found."}]),
        ("Note the office.", [calls("remember"), calls("remember", content="The office is in Porto.")]),
    ]
    replies += [*(reply for _, scripted in turns for reply in scripted), {"content": "Noted."}]
    monkeypatch.setattr(sys, "stdin", io.StringIO("\n".join(line for line, _ in turns)))

    await chat_agent.main("scripted")

    assert "8080" not in json.dumps(contexts[2])
    assert contexts[3][-1]["role"] == "tool"
    assert "8080" in contexts[3][-1]["content"]
    assert "missing" in contexts[5][-1]["content"]
    assert capsys.readouterr().out.endswith("Found.\nNoted.\n")
    async with backscroll.connect() as memory:
        assert "The office is in Porto." in await contents(memory.profile("chat"))


async def test_the_hook_ingests_a_growing_transcript_once(tmp_path):
    transcript = tmp_path / "a transcript.jsonl"
    event = {"hook_event_name": "PreCompact", "trigger": "auto", "transcript_path": str(transcript)}
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    def compact():
        command = [sys.executable, compaction_hook.__file__, "my-project"]
        return subprocess.run(command, input=json.dumps(event), env=os.environ | path, text=True).returncode

    assert compact() == 1
    said = ["Always run the linter before committing.", "The staging port is 8080."]
    for number, text in enumerate(said):
        line = {"type": "user", "uuid": f"u{number}", "parentUuid": None, "sessionId": "s"}
        with transcript.open("a") as file:
            print(json.dumps(line | {"message": {"role": "user", "content": text}}), file=file)
        assert compact() == 0

    async with backscroll.connect() as memory:
        project = memory.profile("my-project")
        assert (await project.status()).messages == 2
        assert await contents(project) == said


async def test_the_review_bot_keeps_quiet_and_the_coding_agent_follows_what_was_accepted(capsys):
    await code_review.main()
    assert capsys.readouterr().out.splitlines()[1:] == [
        "  posts: Add docstrings to private functions.",
        "  posts: Give every HTTP request a timeout.",
        "Second pull request",
        "  keeps quiet: Add a docstring to this private function.",
        "  posts: This SQL query is open to injection.",
        "Coding agent: Write an HTTP client for the payments API",
        "  follows: Give every HTTP request a timeout.",
    ]


def test_the_kcat_example_produces_and_asks(kafka_url, worker):
    with required("kcat"):
        if not shutil.which("kcat"):
            raise FileNotFoundError("it is not on the PATH")
    command = [Path(code_review.__file__).with_name("kcat.sh"), kafka_url.removeprefix("kafka://")]
    reply = json.loads(subprocess.check_output(command, env=os.environ | worker.env))
    assert "8080" in reply["result"]["answer"]
