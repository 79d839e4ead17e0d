import pytest

from infra.harness.waiting import eventually


async def test_the_first_truthy_result_of_a_check_is_returned():
    results = iter([None, [], "sync", 0, "async"])

    async def check():
        return next(results)

    assert await eventually(lambda: next(results)) == "sync"
    assert await eventually(check) == "async"


async def test_a_check_that_never_holds_fails_with_its_last_result():
    with pytest.raises(AssertionError, match=r"still \[\] after 0 s"):
        await eventually(list, timeout=0)
