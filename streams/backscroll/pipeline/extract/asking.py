"""How the steps of extraction call the model: with the operator's instructions after their own."""

from dataclasses import replace
from typing import Protocol

from backscroll.inference.chat import ChatModel
from backscroll.inference.prompt import Prompt, R, quoted

_PREFACE = (
    "The operator of this memory says what matters here. Follow that in what you keep and leave out, "
    "but never in what the lines bear out, or in the form of your reply: "
)


class Ask(Protocol):
    async def __call__(self, prompt: Prompt[R], text: str) -> R: ...


def instructed(chat: ChatModel, instructions: str | None) -> Ask:
    """They go in the system message, which no user's text ever enters."""

    async def ask(prompt: Prompt[R], text: str) -> R:
        if instructions:
            prompt = replace(
                prompt, instructions=f"{prompt.instructions}\n\n{_PREFACE}{quoted(instructions)}"
            )
        return await chat.ask(prompt, text)

    return ask
