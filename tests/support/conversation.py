"""Short ways to write messages, and to read back what became of them."""


def said(author, content, on="2026-01-05", id=None, **fields):
    """A message. `on` is a day or a full timestamp."""
    return {"author": author, "content": content, "timestamp": on, "externalId": id, **fields}


async def all_memories(profile, status="all", **filters):
    page = await profile.list(status=status, limit=1000, **filters)
    assert page.cursor is None
    return page.memories


async def contents(profile, status="current"):
    return sorted(memory.content for memory in await all_memories(profile, status))
