"""The short form of `python -m benchmarks.faults`."""

from benchmarks.faults.audit import wrong
from benchmarks.faults.mischief import Servers
from benchmarks.faults.script import DECK
from benchmarks.faults.trial import SHORT, Plan, run_trial


async def test_nothing_is_lost_doubled_or_brought_back_by_faults(kafka_url, opensearch_url, prefix):
    report = await run_trial(SHORT, Servers(kafka_url, opensearch_url), prefix, seed=1)

    assert wrong(report.findings) == {}
    assert report.messages > SHORT.messages / 3
    assert {name.removesuffix(" records") for name in report.sent} >= {*DECK, "crc32"}


async def test_the_trial_loses_messages_without_the_safe_commit(kafka_url, opensearch_url, prefix):
    plan = Plan(messages=1, rate=25, profiles=12, faults={"kill_waiting_worker": 1})
    report = await run_trial(plan, Servers(kafka_url, opensearch_url), prefix, seed=1, safe_commit=False)

    assert report.findings["lost messages"]
