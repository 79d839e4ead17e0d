"""Peak memory of `backscroll export` on a small profile and on one ten times its size.

The messages are made up; one in five states a fact. They and their chains are written straight to an
embedded store, without vectors: an export reads nothing else, and embedding would take most of the time.
Usage: python benchmarks/export_memory.py [--messages 20000]
"""

import argparse
import asyncio
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

GROWTH = 10
ALLOWED_RATIO = 1.2
BATCH = 1000
SESSION_MESSAGES = 500
FACT_EVERY = 5
PROFILE = "team"


def message(number: int) -> dict[str, Any]:
    chatter = f"has anyone looked at build {number} yet, or shall we wait for the nightly run?"
    return {
        "externalId": number,
        "author": f"user{number % 997}",
        "timestamp": 1_700_000_000 + 60 * number,
        "content": chatter if number % FACT_EVERY else f"Service{number} is owned by team {number % 89}.",
    }


async def fill(home: Path, count: int) -> None:
    # Imported here so that the parent stays small: a child's peak starts from its parent's size.
    from backscroll.model.clock import stamp_now
    from backscroll.model.ids import ProfileRef
    from backscroll.model.message import Message
    from backscroll.pipeline.extract.by_rules import statements_in
    from backscroll.pipeline.message_records import message_record
    from backscroll.store.collection import Collection
    from backscroll.store.records import ChainRecord
    from backscroll.store.sqlite import SqliteStore

    store = SqliteStore(home)
    await store.open()
    records = Collection(store.scope(ProfileRef.parse(PROFILE).scope))
    for start in range(0, count, BATCH):
        batch = [
            message_record(Message.parse(message(n)), f"session-{n // SESSION_MESSAGES}", stamp_now())
            for n in range(start, min(start + BATCH, count))
        ]
        await records.save([record.replace(chunk="done", embedded="none") for record in batch])
        facts = [statement for record in batch[::FACT_EVERY] for statement in statements_in(record)]
        await records.save([ChainRecord(id=fact.chain, statements=(fact,)) for fact in facts])
    await store.close()


def fill_now(home: Path, count: int) -> None:
    asyncio.run(fill(home, count))


def measure(count: int) -> float:
    """Prints a row, and returns the peak in MiB."""
    with tempfile.TemporaryDirectory(prefix="backscroll-export-") as folder:
        home, file = Path(folder, "store"), Path(folder, "export.jsonl")
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.apply(fill_now, (home, count))
        environment = {
            name: value for name, value in os.environ.items() if not name.startswith("BACKSCROLL_")
        }
        command = [Path(sys.executable).with_name("backscroll"), "export", PROFILE, file]
        with subprocess.Popen(command, env=environment | {"BACKSCROLL_HOME": str(home)}, cwd=folder) as child:
            _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit("the export failed")
        with file.open("rb") as lines:
            exported = sum(line.startswith(b'{"kind":"message"') for line in lines)
        if exported != count:
            sys.exit(f"{exported} of {count} messages were exported")
        peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        size, seconds = file.stat().st_size / 2**20, usage.ru_utime + usage.ru_stime
    print(f"{count:>9,} messages {size:7.1f} MiB written {seconds:6.1f} s of CPU {peak:7.1f} MiB at peak")
    return peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=20_000, help="in the smaller profile")
    count = parser.parse_args().messages
    small = measure(count)
    ratio = measure(GROWTH * count) / small
    print(f"ratio {ratio:.2f} (at most {ALLOWED_RATIO})")
    sys.exit(ratio > ALLOWED_RATIO)


if __name__ == "__main__":
    main()
