"""Profiles with one of everything that a store and an export can hold.

`python -m tests.lifecycle.sample OPENSEARCH_URL` writes them to the folder of the current version. Once a
format has been released, its folder is never written again: later code must read it as it is.
"""

import asyncio
import json
import shutil
import sys
import tarfile
import tempfile
import uuid
from pathlib import Path

from backscroll.memories.pages import PAGE_STATEMENTS
from backscroll.store.interface import FORMAT_VERSION
from backscroll.store.opensearch import OpenSearchStore
from infra.harness.cleanup import remove_indices
from tests.lifecycle import index_dump
from tests.support.conversation import all_memories, said
from tests.support.fixtures import Backend, on_sqlite

VIM = said("Ana", "My favourite editor is Vim.", "2026-01-05T09:30:00-03:00", "1", url="https://chat.test/1")
HELIX = said("Ana", "My favourite editor is Helix.", "2026-02-05", "2")
PORT = said("Bo", "The gateway listens on port 8080.", "2026-02-06", "3", authorId="U2", threadId="1")
DELETED = said("Bo", "I own a red Vespa.", "2026-02-07", "4")
GONE = said("Cy", "I live in Oslo.", "2026-02-08", sessionId="private")
MESSAGES = [
    VIM,
    HELIX,
    PORT,
    DELETED,
    GONE,
    said("Cy", "The office is in Porto. We shipped 2.0 yesterday.", "2026-02-09"),
    said("Cy", "我住在北京。", "2026-02-10"),
    said("Ana", "I like hiking.", "2026-02-11"),
    said("Ana", "I really like hiking.", "2026-02-12"),
    said("Ana", "I like chess.", "2026-02-13"),
    said(None, "Noted. The password is hunter2!x", "2026-02-14", role="assistant"),
]

LABELS = {"plan": "pro", "seats": 3, "share": 0.5, "paid": True, "teams": ["red", "blue"]}
ERASED = said("Di", "I live in Turku.", "2026-03-03", "13", authorId="U4")
ERASED_EVERYWHERE = said("Ed", "I live in Perth.", "2026-03-04", "14")
EXPIRED = said("Bo", "I own a steam launch.", "1901-01-01", "15")
ECHO = said("Cy", "Somebody said that lunch is at noon.", "2026-03-05", "16")
LATER_MESSAGES = [
    said("Ana", "Which port does staging use?", "2026-03-01", "11", authorId="U1"),
    said(
        "Bo",
        "Staging listens on port 8443.",
        "2026-03-02",
        "12",
        authorId="U2",
        replyTo="11",
        metadata=LABELS,
    ),
    ERASED,
    ERASED_EVERYWHERE,
    EXPIRED,
    ECHO,
]


async def fill(profile):
    await profile.ingest(MESSAGES, "general")
    await profile.remember("Always tag before deploying.", author="Bo", timestamp="2026-02-15")
    await profile.edit_message("general", "3", "The gateway listens on port 9090.")
    await profile.edit_message("general", "early", "This edit came before its message.")
    await profile.delete_message("general", "4")
    await profile.delete_session("private")
    memories = await all_memories(profile)
    await profile.forget(next(memory.id for memory in memories if "Porto" in memory.content))
    await profile.delete(next(memory.id for memory in memories if "chess" in memory.content))
    await profile.consolidate()
    await profile.flush()


async def fill_with_version_2(memory):
    profile = memory.profile("later")
    for _ in range(2):
        await profile.ingest(LATER_MESSAGES, "general")
    # Enough for the chain to be stored in pages.
    restated = [
        said("Bot", "The default branch is main.", "2026-03-06", f"s{n}") for n in range(3 * PAGE_STATEMENTS)
    ]
    await profile.ingest(restated, "status")
    old = await profile.remember("Deploys are on Thursdays.", author_id="U1", metadata=LABELS)
    await profile.remember("Releases leave every other Tuesday.", replaces=old.id, type="instruction")
    [echo] = (await profile.messages(authors=["Cy"])).messages
    await profile.forget_message(echo.id)
    await profile.delete_author(author_id="U4")
    await memory.delete_author(author="Ed")
    await memory.configure(retention_days=36_500)
    for days in (36_000, 36_400):
        await profile.configure(retention_days=days)
    await profile.flush()


async def exported(profile):
    return [record async for record in profile.export()]


def as_far_as(old, new):
    """`new`, without the fields that `old` does not have."""
    if isinstance(old, dict):
        return {name: as_far_as(old[name], new[name]) for name in old}
    return [as_far_as(*pair) for pair in zip(old, new, strict=True)] if isinstance(old, list) else new


def folder_of(version):
    return Path(__file__).with_name(f"version-{version}")


def _anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


async def filled(backend):
    """Fills the backend, and returns each profile's export."""
    async with backend.connect() as memory:
        await fill(memory.profile("team"))
        await fill_with_version_2(memory)
        return {name: await exported(memory.profile(name)) for name in await memory.list_profiles()}


async def main(opensearch_url):
    folder = folder_of(FORMAT_VERSION)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    with tempfile.TemporaryDirectory() as home:
        for name, records in (await filled(on_sqlite(Path(home)))).items():
            lines = [json.dumps(record, ensure_ascii=False) for record in records]
            (folder / f"{name}.jsonl").write_text("\n".join([*lines, ""]), encoding="utf-8")
        with tarfile.open(folder / "store.tar.gz", "w:gz") as archive:
            archive.add(home, ".", filter=_anonymous)
    prefix = f"t{uuid.uuid4().hex[:12]}"
    try:
        await filled(Backend("opensearch", OpenSearchStore, opensearch_url=opensearch_url, prefix=prefix))
        index_dump.dump(opensearch_url, prefix, folder / "index.jsonl.gz")
    finally:
        remove_indices(opensearch_url, prefix)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: python -m tests.lifecycle.sample OPENSEARCH_URL")
    asyncio.run(main(sys.argv[1]))
