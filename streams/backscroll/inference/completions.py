"""One chat completion, in the dialect that the server turns out to speak."""

import asyncio
import json
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pydantic import BaseModel, ValidationError

from backscroll import metrics
from backscroll.inference.dialect import Dialect, names_its_cause
from backscroll.inference.endpoint import Endpoint
from backscroll.inference.errors import BadGeneration, Filtered, ModelDown, Rejected, TooLong
from backscroll.inference.prompt import Prompt
from backscroll.model.errors import BackscrollError
from backscroll.settings import Settings

# Ollama drops part of a prompt that is over its context, and says nothing. The sign is a prompt counted
# at a context's size, a power of two, that is too small for its text.
_SMALLEST_CONTEXT = 1024
_CONTEXT_SLACK = 8
_MOST_CHARACTERS_PER_TOKEN = 4.4
# A plainer dialect that was only a guess is kept once this many calls in a row have needed one.
_GUESSES = 3


class _Message(BaseModel):
    content: str | list[dict[str, Any]] | dict[str, Any] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list) and any(part.get("type") == "text" for part in self.content):
            return "".join(str(part.get("text", "")) for part in self.content)
        # Workers AI may parse the model's JSON before it sends it on.
        return json.dumps(self.content) if isinstance(self.content, list | dict) else self.content or ""


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Body(BaseModel):
    choices: list[_Choice]
    usage: _Usage | None = None


@dataclass(frozen=True)
class Completion:
    text: str
    cut_off: bool


class Completions:
    def __init__(self, settings: Settings) -> None:
        self._endpoint = Endpoint(
            settings.llm_base_url, settings.llm_api_key, settings.llm_timeout, "BACKSCROLL_LLM"
        )
        self._usual = Dialect(settings.llm_max_tokens)
        self._extra_body = settings.llm_extra_body
        self._dialects: dict[str, Dialect] = {}
        self._guesses: Counter[str] = Counter()

    async def create(self, model: str, prompt: Prompt[Any], text: str) -> Completion:
        try:
            body = await self._negotiate(model, prompt, text)
        except BadGeneration:
            return Completion("", cut_off=False)
        usage = body.usage or _Usage()
        metrics.MODEL_CALLS.labels(prompt.stage, "ok").inc()
        metrics.MODEL_TOKENS.labels(prompt.stage, "prompt").inc(max(usage.prompt_tokens or 0, 0))
        metrics.MODEL_TOKENS.labels(prompt.stage, "completion").inc(max(usage.completion_tokens or 0, 0))
        if _was_truncated(len(prompt.instructions) + len(text), usage.prompt_tokens or 0):
            raise TooLong(
                f"The server cut the prompt to {usage.prompt_tokens} tokens: give {model} more context"
            )
        choice = body.choices[0]
        if choice.finish_reason == "content_filter":
            raise Filtered(f"The content filter of {model} withheld the reply", "")
        return Completion(choice.message.text, cut_off=choice.finish_reason == "length")

    async def close(self) -> None:
        await self._endpoint.close()

    async def _negotiate(self, model: str, prompt: Prompt[Any], text: str) -> _Body:
        dialect = first = self._dialects.get(model, self._usual)
        guessed = False
        while True:
            try:
                body = await self._send(model, dialect, prompt, text)
                break
            except BackscrollError as error:
                metrics.MODEL_CALLS.labels(prompt.stage, "error").inc()
                if not isinstance(error, Rejected) or (plainer := dialect.after(error)) is None:
                    raise
                dialect, guessed = plainer, guessed or not names_its_cause(error)
        self._guesses[model] = self._guesses[model] + 1 if guessed else 0
        if dialect != first and (not guessed or self._guesses[model] >= _GUESSES):
            self._dialects[model] = dialect
        return body

    async def _send(self, model: str, dialect: Dialect, prompt: Prompt[Any], text: str) -> _Body:
        # The client's own time-out is for each read, so a server that trickles would never meet it.
        async with self._endpoint.calling(model) as client, asyncio.timeout(self._endpoint.timeout):
            reply = await client.chat.completions.create(
                model=model,
                messages=[
                    {"role": "system", "content": prompt.instructions},
                    {"role": "user", "content": text},
                ],
                extra_body=self._options(dialect, prompt),
            )
        if not isinstance(reply, BaseModel):
            raise self._endpoint.not_the_protocol()
        # Gateways report a failure behind them with a 200, and the client does not check what it parses.
        try:
            body = _Body.model_validate(reply.model_dump(warnings=False))
        except ValidationError:
            body = _Body(choices=[])
        if not body.choices:
            raise ModelDown(f"The server of {model} answered with no completion")
        return body

    def _options(self, dialect: Dialect, prompt: Prompt[Any]) -> dict[str, Any]:
        options: dict[str, Any] = {}
        if dialect.format:
            options["response_format"] = {"type": dialect.format}
        if dialect.format == "json_schema":
            options["response_format"]["json_schema"] = _schema(prompt)
        if dialect.temperature:
            options["temperature"] = 0
        if dialect.limit:
            options[dialect.limit] = dialect.reply_tokens
        return {name: value for name, value in (options | self._extra_body).items() if value is not None}


# Each operator's instructions make another prompt.
@lru_cache(maxsize=256)
def _schema(prompt: Prompt[Any]) -> dict[str, Any]:
    import openai

    return {
        "name": prompt.stage,
        "strict": True,
        "schema": openai.pydantic_function_tool(prompt.reply)["function"]["parameters"],
    }


def _was_truncated(characters: int, tokens: int) -> bool:
    context = 1 << (tokens + _CONTEXT_SLACK).bit_length() - 1
    return (
        context >= _SMALLEST_CONTEXT
        and abs(tokens - context) <= _CONTEXT_SLACK
        and characters > tokens * _MOST_CHARACTERS_PER_TOKEN
    )
