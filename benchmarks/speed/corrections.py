"""Intake of a backlog in which some messages are edited or deleted, beside one in which none is."""

from collections.abc import AsyncIterator, Iterator, Sequence

from benchmarks.retrieval.exams import Message
from benchmarks.speed.bench import Bench
from benchmarks.speed.deployment import deployed, one_a_record
from benchmarks.speed.figures import Figure, seconds

MESSAGES = 24_000
ONE_IN = 20
# How many messages ago the corrected one was said.
LAG = 10


async def measure(bench: Bench) -> AsyncIterator[Figure]:
    messages, rates = bench.irc_opening(MESSAGES), []
    for stream in (list(_corrected(messages)), messages):
        async with deployed(bench) as deployment:
            with deployment.held():
                await deployment.produce(one_a_record("irc", stream))
            rates.append(len(stream) / await seconds(deployment.taken_in("irc")))
    yield Figure(f"Intake of {len(messages):,}, one in {ONE_IN} edited or deleted", "records/s", *rates)


def _corrected(messages: Sequence[Message]) -> Iterator[Message]:
    for n, message in enumerate(messages, 1):
        yield message
        if n % ONE_IN == 0:
            earlier = messages[n - LAG]
            named = {field: earlier[field] for field in ("sessionId", "externalId")}
            edit = {"op": "edit", "content": f"{earlier['content']} (edited)"}
            yield named | (edit if n // ONE_IN % 2 else {"op": "deleteMessage"})
