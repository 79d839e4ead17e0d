"""Runs the fault trial, and exits with 1 if any check finds something."""

import argparse
import asyncio
import logging
import sys
import uuid
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from benchmarks.faults.audit import wrong
from benchmarks.faults.trial import FULL, SHORT, Report, run_trial
from infra.harness.cleanup import remove_indices, remove_topics
from infra.stack import Stack

EXAMPLES = 3


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.faults", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="fixes the records, and the order of the faults")
    parser.add_argument(
        "--short", action="store_true", help="on the servers of `make up`, restarting neither"
    )
    parser.add_argument("--unsafe-commit", action="store_true", help="commit records before they are stored")
    parser.add_argument("--logs", type=Path, metavar="FILE", help="where to keep the workers' logs")
    options = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X")
    logging.getLogger("benchmarks").setLevel(logging.INFO)

    prefix = f"faults-{uuid.uuid4().hex[:8]}"
    with ExitStack() as opened:
        own = None if options.short else opened.enter_context(Stack.temporary(quick_start=False))
        stack = own or Stack.shared()
        if not all(server.pid for server in stack.servers):
            parser.error("--short needs the servers of `make up`")
        urls = stack.kafka.url, stack.opensearch.url
        if options.short:
            opened.callback(remove_topics, stack.kafka.url, prefix)
            opened.callback(remove_indices, stack.opensearch.url, prefix)
        plan, safe = SHORT if options.short else FULL, not options.unsafe_commit
        report = asyncio.run(run_trial(plan, *urls, prefix, seed=options.seed, stack=own, safe_commit=safe))
    if options.logs:
        options.logs.write_text("\n".join(report.logs))
    _print(report)
    return 1 if wrong(report.findings) else 0


def _print(report: Report) -> None:
    def listed(counts: Counter[str]) -> str:
        return ", ".join(f"{name} {count:,}" for name, count in counts.most_common())

    print(f"Sent in {report.stream_seconds:.0f} s: {listed(report.sent)}")
    print(f"{report.faults.total()} faults: {listed(report.faults)}")
    print(f"Settled in {report.settle_seconds:.0f} s, with {report.messages:,} messages")
    print(f"Memories: {listed(report.memories)}")
    print(f"Slowest exit after SIGTERM: {report.slowest_stop_seconds:.1f} s\n")
    for check, found in report.findings.items():
        print(f"{len(found):>6,}  {check}")
        for example in found[:EXAMPLES]:
            print(f"{'':>10}{example}")
    print("\nFAILED" if wrong(report.findings) else "\nPassed")


sys.exit(main())
