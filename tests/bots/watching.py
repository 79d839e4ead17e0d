"""Running a bot, and seeing what it has stored and said."""

import asyncio
from contextlib import asynccontextmanager, suppress

from backscroll.bots.watcher import watch
from infra.harness.waiting import eventually


@asynccontextmanager
async def running(platform, client, folder, shared=None):
    bot = asyncio.create_task(watch(platform, client, lambda account: folder / "progress", shared))
    try:
        yield
    finally:
        bot.cancel()
        with suppress(asyncio.CancelledError):
            await bot


async def texts(profile):
    """The text of every stored message."""
    records = [record async for record in profile.export()]
    return sorted(each["content"] for each in records if each.get("kind") == "message")


async def holds(profile, *expected):
    """Waits until the profile's messages are exactly these."""
    found = None

    async def check():
        nonlocal found
        found = await texts(profile)
        return found == sorted(expected)

    try:
        await eventually(check, timeout=30)
    except (AssertionError, TimeoutError):
        assert found == sorted(expected)


async def answer(chat, channel, text):
    asked = await chat.ask(channel, text)
    [reply] = await eventually(lambda: chat.answers(channel, asked))
    return reply
