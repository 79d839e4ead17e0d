"""A profile with one of everything that a store and an export can hold.

`python -m tests.lifecycle.sample` writes it to `version-1/`. Once a format has been released, its folder is
never written again: later code must read it as it is.
"""

import asyncio
import json
import shutil
import tarfile
import tempfile
from pathlib import Path

from backscroll.store.interface import FORMAT_VERSION
from tests.support.conversation import all_memories, said
from tests.support.fixtures import on_sqlite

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


async def exported(profile):
    return [record async for record in profile.export()]


def folder_of(version):
    return Path(__file__).with_name(f"version-{version}")


def _anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


async def main():
    folder = folder_of(FORMAT_VERSION)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    with tempfile.TemporaryDirectory() as home:
        async with on_sqlite(Path(home)).connect() as memory:
            await fill(memory.profile("team"))
            lines = [
                json.dumps(record, ensure_ascii=False) for record in await exported(memory.profile("team"))
            ]
        (folder / "export.jsonl").write_text("\n".join([*lines, ""]), encoding="utf-8")
        with tarfile.open(folder / "store.tar.gz", "w:gz") as archive:
            archive.add(home, ".", filter=_anonymous)


if __name__ == "__main__":
    asyncio.run(main())
