"""The chat model: ask for a reply of some shape, and get one or an error that says what to do next."""

import asyncio
import time
from typing import Any

from backscroll.backoff import retry
from backscroll.inference.completions import Completion, Completions
from backscroll.inference.errors import (
    BadReply,
    Filtered,
    LongRetryAfter,
    ModelDown,
    ModelMisconfigured,
    OutOfCredit,
    OverContext,
    RateLimited,
    Rejected,
    Stalled,
    TimedOut,
    TooLong,
)
from backscroll.inference.prompt import Prompt, R, Reply
from backscroll.settings import Settings

_RETRY_PAUSES: dict[type[ModelDown], tuple[float, ...]] = {
    TimedOut: (),
    LongRetryAfter: (),
    # A rate limit is waited out in place. Restarting the chunk would spend the allowance on the same calls.
    RateLimited: (0.2, 1, 2, 4, 8, 15, 15, 15),
    # Enough to ride out a blip without losing a chunk's other calls. An outage is the caller's to wait for.
    ModelDown: (0.2, 0.8),
}
_LONGEST_WAIT_SECONDS = 60
_TRY_AGAIN = "\n\nYour last reply could not be used. Reply with only the JSON object, complete."


class _Ready(Reply):
    ready: bool


_PROBE = Prompt("check", _Ready, 'Reply with this JSON and nothing else: {"ready": true}')


class ChatModel:
    def __init__(self, name: str, settings: Settings) -> None:
        self.name = name
        self.answer_name = settings.llm_answer_model or name
        self.recall_seconds = settings.recall_timeout
        self._completions = Completions(settings)
        self._background = asyncio.Semaphore(settings.llm_concurrency)
        self._foreground = asyncio.Semaphore(settings.llm_concurrency)
        self._quiet_until = 0.0

    async def ask(self, prompt: Prompt[R], text: str) -> R:
        """For work that nobody waits on.

        Raises `ModelDown`, `ModelMisconfigured`, or `BadReply` if a smaller input is the only hope.
        """
        async with self._background:
            completion = await self._complete(prompt, text)
            if not completion.cut_off and prompt.read(completion.text) is None:
                # At temperature 0 the same prompt would get the same reply.
                completion = await self._complete(prompt, text + _TRY_AGAIN)
        return _parsed(prompt, completion)

    async def ask_now(self, prompt: Prompt[R], text: str, *, model: str | None = None) -> R:
        """For a caller who waits, under a deadline of their own: one attempt, never queued behind `ask`."""
        async with self._foreground:
            return _parsed(prompt, await self._completions.create(model or self.name, prompt, text))

    async def check(self) -> None:
        """Raises `Unavailable`, with the cause, unless each model named answers."""
        for model in dict.fromkeys((self.name, self.answer_name)):
            await self._probe(model)

    async def close(self) -> None:
        await self._completions.close()

    async def _probe(self, model: str) -> None:
        try:
            await self._completions.create(model, _PROBE, "Are you ready?")
        except Rejected as error:
            raise ModelMisconfigured(
                f"{error}, and even the simplest. Is {model} a chat model, "
                "and does it take what BACKSCROLL_LLM_EXTRA_BODY sets, if anything?"
            ) from None

    async def _complete(self, prompt: Prompt[Any], text: str) -> Completion:
        """Tells an outage from a request that the server cannot take, by whether a trivial one succeeds."""
        try:
            return await self._with_retries(prompt, text)
        except (OverContext, Filtered, OutOfCredit):
            raise
        except Rejected:
            await self._probe(self.name)
            raise
        except ModelMisconfigured:
            # A moderation layer or a firewall refuses one text just as it would a wrong key.
            await self._probe(self.name)
            raise BadReply(
                f"The server of {self.name} refused this text at the {prompt.stage} step"
            ) from None
        except Stalled:
            await self._probe(self.name)
        try:
            return await self._completions.create(self.name, prompt, text)
        except Stalled as error:
            raise TooLong(f"{error} at the {prompt.stage} step, though it answers smaller requests") from None

    async def _with_retries(self, prompt: Prompt[Any], text: str) -> Completion:
        async def attempt() -> Completion:
            await self._wait_as_asked()
            return await self._completions.create(self.name, prompt, text)

        return await retry(attempt, _RETRY_PAUSES, self._note_retry_after)

    def _note_retry_after(self, error: ModelDown) -> None:
        if error.retry_after:
            self._quiet_until = max(self._quiet_until, time.monotonic() + error.retry_after)

    async def _wait_as_asked(self) -> None:
        """One Retry-After holds back every background call."""
        while (left := self._quiet_until - time.monotonic()) > 0:
            if left > _LONGEST_WAIT_SECONDS:
                raise LongRetryAfter(f"The server of {self.name} asked us to wait {left:.0f} s", left)
            await asyncio.sleep(left)


def make_chat_model(settings: Settings) -> ChatModel | None:
    """None when no model is named. Does no I/O."""
    name = settings.llm_model
    return ChatModel(name, settings) if name else None


def _parsed(prompt: Prompt[R], completion: Completion) -> R:
    # In a reply that was cut off, JSON after other text may be a draft in the model's reasoning.
    trusted = not completion.cut_off or completion.text.lstrip().startswith(("{", "```"))
    if trusted and (reply := prompt.read(completion.text)):
        return reply
    subject = f"The model's reply at the {prompt.stage} step"
    if completion.cut_off:
        raise TooLong(f"{subject} was cut off by its context or by BACKSCROLL_LLM_MAX_TOKENS")
    raise BadReply(f"{subject} was not JSON of the shape asked for")
