from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from backscroll.batching import batched


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 15)), st.integers(1, 10))
def test_batches_keep_every_item_in_order_and_are_as_full_as_their_capacity_allows(sizes, capacity):
    batches = list(batched(sizes, capacity, lambda size: size))

    assert [size for batch in batches for size in batch] == sizes
    assert all(len(batch) == 1 or sum(batch) <= capacity for batch in batches)
    assert all(sum(batch) + after[0] > capacity for batch, after in pairwise(batches))
