"""Three ways to lay out profiles and sessions. docs/layouts.md walks through them."""

import asyncio

import backscroll


async def personal_beside_shared(memory: backscroll.Client) -> None:
    await memory.profile("company").remember("The office is in Porto.")
    await memory.profile("user-7").remember("My favourite editor is Helix.", author="Ana")
    await memory.profile("user-8").remember("My favourite editor is Vim.", author="Bo")

    for question in ("Where is the office?", "What is my favourite editor?"):
        result = await memory.recall(question, profiles=["user-7", "company"])
        print(f"{result.candidates[0].profile}: {result.answer}")


async def private_channels(memory: backscroll.Client) -> None:
    workspace = memory.profile("workspace")
    await workspace.ingest([{"author": "Ana", "content": "The staging port is 8080."}], "general")
    await workspace.ingest([{"author": "Ana", "content": "The staging port is 9090."}], "security")

    for person, channels in {"Ana": ["general", "security"], "Bo": ["general"]}.items():
        result = await workspace.recall("What is the staging port?", sessions=channels)
        print(f"to {person}: {result.answer}")


async def erasure_request(memory: backscroll.Client) -> None:
    support = memory.profile("support")
    await support.ingest([{"author": "Cy", "authorId": "U9", "content": "I live in Lisbon."}], "ticket-1")
    await memory.profile("user-9").remember("I am allergic to nuts.", author="Cy", author_id="U9")

    print("held:", [message.content for message in (await support.messages(authors=["U9"])).messages])
    print("erased:", await memory.delete_author(author_id="U9"))
    print("held:", [message.content for message in (await support.messages(authors=["U9"])).messages])


async def main() -> None:
    async with backscroll.connect(namespace="layouts") as memory:
        await personal_beside_shared(memory)
        await private_channels(memory)
        await erasure_request(memory)


if __name__ == "__main__":
    asyncio.run(main())
