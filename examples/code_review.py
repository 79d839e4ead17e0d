"""A review bot and a coding agent that share one profile.

    python examples/code_review.py

The bot keeps quiet about what the team has dismissed. The coding agent reads what the team has accepted
before it writes, and so earns fewer comments.

Recall finds what is related, which may not be the same: "This private function is never called" is silenced
too. A real bot would show the recalled comment to its model, and let that decide.
"""

import asyncio
import uuid

import backscroll

# A verdict is the session that its comment is kept in.
ACCEPTED, DISMISSED = "accepted-comments", "dismissed-comments"


class ReviewBot:
    def __init__(self, profile):
        self.profile = profile

    async def worth_posting(self, comment):
        """Unless the best evidence for it is a comment that was dismissed."""
        result = await self.profile.recall(comment)
        cited = [candidate for candidate in result.candidates if candidate.id in result.citations]
        return not cited or cited[0].session_id != DISMISSED

    async def record(self, comment, verdict, reviewer):
        await self.profile.remember(comment, session_id=verdict, author=reviewer)


async def guidance_for(profile, task):
    """What a coding agent adds to its prompt: the accepted comments nearest to its task."""
    result = await profile.recall(task, answer=False)
    memories = [found for found in result.candidates if found.kind == "memory" and found.status == "current"]
    return [memory.content for memory in memories if memory.session_id == ACCEPTED]


async def review(bot, title, comments):
    print(title)
    for comment in comments:
        print("  posts:" if await bot.worth_posting(comment) else "  keeps quiet:", comment)


async def main():
    repository = f"example-{uuid.uuid4()}"
    docstrings, timeouts = "Add docstrings to private functions.", "Give every HTTP request a timeout."
    async with backscroll.connect() as memory:
        bot = ReviewBot(memory.profile(repository))
        await review(bot, "First pull request", [docstrings, timeouts])
        await bot.record(docstrings, DISMISSED, "Ana")
        await bot.record(timeouts, ACCEPTED, "Ana")
        await review(
            bot,
            "Second pull request",
            ["Add a docstring to this private function.", "This SQL query is open to injection."],
        )

    # Another program, as far as Backscroll can tell.
    async with backscroll.connect() as memory:
        task = "Write an HTTP client for the payments API"
        print(f"Coding agent: {task}")
        for advice in await guidance_for(memory.profile(repository), task):
            print("  follows:", advice)
        await memory.delete_profile(repository)


if __name__ == "__main__":
    asyncio.run(main())
