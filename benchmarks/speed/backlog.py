"""Recall from one profile while another's backlog is worked off, and the worker's memory meanwhile."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Awaitable, Sequence

from backscroll import Profile
from benchmarks.speed.bench import Bench, fill, recall_times
from benchmarks.speed.deployment import deployed, one_a_record
from benchmarks.speed.figures import Figure, percentile, seconds

MESSAGES = 100_000
# The later stages take minutes over the backlog, and are alike throughout.
STAGES_SECONDS = 20
PAUSE_SECONDS = 0.05
LAYOUTS = {"one process": (None,), "a process for each role": ("ingest", "recall")}


async def measure(bench: Bench) -> AsyncIterator[Figure]:
    exam, records = bench.locomo()[0], one_a_record("irc", bench.irc_opening(MESSAGES))
    questions = [question.text for question in exam.questions]
    for layout, roles in LAYOUTS.items():
        async with deployed(bench, roles) as deployment:
            await fill(deployment.client, {exam.name: exam.messages})
            profile = deployment.client.profile(exam.name)
            await recall_times([(profile, question) for question in questions])
            idle = await _p95_during(asyncio.sleep(bench.size(STAGES_SECONDS) / 2), profile, questions)
            with deployment.held():
                await deployment.produce(records)
            intake = await _p95_during(deployment.taken_in("irc"), profile, questions)
            stages = await _p95_during(asyncio.sleep(bench.size(STAGES_SECONDS)), profile, questions)
            peak = deployment.peak_megabytes()
        name = f"backlog of {len(records):,}, {layout}"
        yield Figure(f"Recall p95 during intake, {name}", "ms", intake, idle, at_most=3)
        yield Figure(f"Recall p95 during the later stages, {name}", "ms", stages, idle, at_most=3)
        yield Figure(f"A worker's peak memory, {name}", "MB", peak, at_most=600)


async def _p95_during(work: Awaitable[object], profile: Profile, questions: Sequence[str]) -> float:
    working = asyncio.ensure_future(work)
    times = []
    for question in itertools.cycle(questions):
        times.append(1000 * await seconds(profile.recall(question)))
        if (await asyncio.wait([working], timeout=PAUSE_SECONDS))[0]:
            break
    await working
    return percentile(times, 0.95)
