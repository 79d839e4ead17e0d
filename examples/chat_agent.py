"""A chat agent that keeps its context short, and loses nothing by it.

    python examples/chat_agent.py MODEL [PROFILE]

The model has `remember` and `recall` as tools. When the conversation grows long, it is ingested and all
but its last turn is dropped. The `openai` package reads OPENAI_API_KEY and OPENAI_BASE_URL.
"""

import asyncio
import json
import sys
import uuid

from openai import AsyncOpenAI

import backscroll

COMPACT_AT_CHARACTERS = 20_000
MOST_STEPS = 8
PROMPT = "You are a helpful assistant with a long-term memory. Recall before you say that you do not know."


def tool(name, description, argument):
    parameters = {"type": "object", "properties": {argument: {"type": "string"}}, "required": [argument]}
    return {
        "type": "function",
        "function": {"name": name, "description": description, "parameters": parameters},
    }


TOOLS = [
    tool("remember", "Save one statement that makes sense on its own, for later conversations.", "content"),
    tool("recall", "Ask long-term memory one specific question.", "query"),
]


class Agent:
    def __init__(self, openai, model, profile):
        self.openai, self.model, self.profile = openai, model, profile
        self.session = f"chat-{uuid.uuid4()}"
        self.messages = []

    async def reply(self, text):
        turn_start = len(self.messages)
        self.messages.append({"role": "user", "content": text})
        for step in range(1, MOST_STEPS + 1):
            completion = await self.openai.chat.completions.create(
                model=self.model,
                messages=[{"role": "system", "content": PROMPT}, *self.messages],
                tools=TOOLS,
                tool_choice="auto" if step < MOST_STEPS else "none",
            )
            message = completion.choices[0].message
            self.messages.append(message.model_dump(exclude_none=True))
            if not message.tool_calls:
                break
            for call in message.tool_calls:
                self.messages.append(
                    {"role": "tool", "tool_call_id": call.id, "content": await self.run(call)}
                )
        if len(json.dumps(self.messages)) > COMPACT_AT_CHARACTERS:
            await self.save()
            del self.messages[:turn_start]
        return message.content

    async def run(self, call):
        try:
            match call.function.name, json.loads(call.function.arguments):
                case "remember", {"content": content}:
                    await self.profile.remember(content, self.session)
                    return "Saved."
                case "recall", {"query": query}:
                    return (await self.profile.recall(query)).answer or "Nothing is remembered about that."
            return "There is no such tool, or its argument is missing."
        except (json.JSONDecodeError, backscroll.BackscrollError) as error:
            return f"The call failed: {error}"

    async def save(self):
        # The turn that is kept will be sent again next time, which adds nothing.
        said = [m for m in self.messages if m["role"] != "tool" and m.get("content")]
        await self.profile.ingest(said, self.session)


async def main(model, profile="chat"):
    async with backscroll.connect() as memory, AsyncOpenAI() as openai:
        agent = Agent(openai, model, memory.profile(profile))
        try:
            while line := await asyncio.to_thread(sys.stdin.readline):
                if line.strip():
                    print(await agent.reply(line.strip()), flush=True)
        finally:
            await agent.save()


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    asyncio.run(main(*sys.argv[1:]))
