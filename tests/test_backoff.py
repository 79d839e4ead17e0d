import pytest

from backscroll.backoff import poll, retry


def steps(*outcomes):
    left = list(outcomes)

    async def step():
        if isinstance(outcome := left.pop(0), Exception):
            raise outcome
        return outcome

    return step


async def test_only_a_listed_error_is_reported_and_waited_out():
    reported = []
    with pytest.raises(KeyError):
        await retry(steps(TimeoutError(), KeyError()), {TimeoutError: [0, 0]}, reported.append)
    assert [type(error) for error in reported] == [TimeoutError]


async def test_each_kind_of_error_is_retried_until_its_own_pauses_run_out():
    pauses = {TimeoutError: [0], OSError: [0, 0]}
    assert await retry(steps(OSError(), TimeoutError(), OSError(), "done"), pauses) == "done"
    with pytest.raises(TimeoutError):
        await retry(steps(TimeoutError(), TimeoutError(), "done"), pauses)


async def test_a_poll_gives_the_first_result_that_will_do_or_else_the_last():
    assert await poll(steps(None, "found", "later"), [0, 0]) == "found"
    assert await poll(steps(1, 2, 3), [0], until=lambda count: count > 2) == 2
