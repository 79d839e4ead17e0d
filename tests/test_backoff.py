import pytest

from backscroll.backoff import Backoff


async def test_only_a_passing_error_is_reported_and_waited_out():
    errors, reported = [TimeoutError(), TimeoutError(), KeyError()], []

    async def step():
        if errors:
            raise errors.pop(0)
        return "done"

    backoff = Backoff((TimeoutError,), first_seconds=0, longest_seconds=0)
    with pytest.raises(KeyError):
        await backoff.retry(step, reported.append)
    errors.append(TimeoutError())
    assert await backoff.retry(step, reported.append) == "done"
    assert [type(error) for error in reported] == [TimeoutError] * 3
