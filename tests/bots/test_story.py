"""The same story on each platform: the real command, through Kafka to a real worker."""

import asyncio
import os
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

import backscroll
from infra.harness.waiting import eventually
from infra.harness.worker import shared_worker
from tests.bots.watching import answer, holds

pytestmark = pytest.mark.servers

COMMAND = Path(sys.executable).with_name("backscroll")
OFFICE, KEY = "The office is in Braga.", "The spare key is under the blue flowerpot."


@pytest.fixture(scope="module")
def worker(kafka_url, opensearch_url):
    with shared_worker(kafka_url, opensearch_url) as running:
        yield running


@pytest.fixture(params=["slack", "matrix"])
def platform(request):
    return request.param, request.getfixturevalue(request.param)


@asynccontextmanager
async def watching(name, env, log):
    with log.open("ab") as output:
        bot = await asyncio.create_subprocess_exec(
            COMMAND, "watch", name, env={**os.environ, **env}, cwd=log.parent, stdout=output, stderr=output
        )
    try:
        yield bot
    finally:
        if bot.returncode is None:
            bot.kill()
        await bot.wait()
        print(log.read_text())


async def test_the_bot_backfills_follows_answers_and_catches_up(platform, worker, monkeypatch, tmp_path):
    (name, chat), log = platform, tmp_path / "log"
    for key, value in worker.env.items():
        monkeypatch.setenv(key, value)
    channel = await chat.open_channel()
    office = await chat.post(channel, OFFICE)
    key = await chat.post(channel, KEY, thread=office)

    async with backscroll.connect() as client:
        profile = client.profile(chat.session(channel))
        async with watching(name, chat.env, log):
            await holds(profile, OFFICE, KEY)
            port = await chat.post(channel, "The staging server listens on port 8080.")
            await holds(profile, OFFICE, KEY, "The staging server listens on port 8080.")
            await chat.edit(channel, port, edited := "The staging server listens on port 9090.")
            await chat.delete(channel, key)
            await holds(profile, OFFICE, edited)

            asked = await chat.ask(channel, "Which port does the staging server listen on?")
            [reply] = await eventually(lambda: chat.answers(channel, asked))
            assert "9090" in reply
            assert "8080" not in reply
            assert chat.link(channel, port) in reply
            assert "don't know" in await answer(chat, channel, "Where is the spare key?")

        # It was killed, and the channel goes on without it.
        await chat.post(channel, lunch := "Lunch is at the harbour on Fridays.", thread=office)
        await chat.edit(channel, office, moved := "The office is in Aveiro.")
        await chat.delete(channel, port)
        missed = await chat.ask(channel, "Where is the office?")

        async with watching(name, chat.env, log) as bot:
            [reply] = await eventually(lambda: chat.answers(channel, missed), timeout=60)
            assert "Aveiro" in reply
            await holds(profile, moved, lunch)
            assert len(await chat.answers(channel, asked)) == 1
            bot.terminate()
            assert await bot.wait() == 0
    assert not any(word in log.read_text() for word in ("office", "Traceback", list(chat.env.values())[-1]))
