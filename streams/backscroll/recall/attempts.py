"""Asks the model under a deadline, for a read that can also do without it."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from backscroll.inference.chat import ChatModel
from backscroll.inference.errors import BadReply
from backscroll.model.errors import Unavailable

T = TypeVar("T")

# The share of `recall_timeout` by which each of the model's steps must have ended.
ANALYSIS_ENDS = 0.4
SYNTHESIS_ENDS = 0.95


class Attempts:
    """One request's use of the model, and what to tell the user about it."""

    def __init__(self, chat: ChatModel | None, seconds: float) -> None:
        self._chat = chat
        self._seconds = seconds
        self._started = asyncio.get_running_loop().time()
        self._missed: list[str] = []
        self._problem = ""
        self._is_down = False

    async def attempt(self, name: str, ends: float, step: Callable[[ChatModel], Awaitable[T]]) -> T | None:
        """None if there is no model, or it failed."""
        if self._chat is None:
            return None
        # There is no point in waiting twice for a model that is down.
        if self._is_down:
            self._missed.append(name)
            return None
        try:
            async with asyncio.timeout_at(self._started + self._seconds * ends):
                return await step(self._chat)
        except (Unavailable, BadReply, TimeoutError) as error:
            self._problem = self._problem or str(error) or "No reply within BACKSCROLL_RECALL_TIMEOUT"
            self._missed.append(name)
            self._is_down = not isinstance(error, BadReply) and self._chat.answer_name == self._chat.name
            return None

    @property
    def notice(self) -> str | None:
        return (
            f"The model was not used for the {' or the '.join(self._missed)}. {self._problem}"
            if self._missed
            else None
        )
