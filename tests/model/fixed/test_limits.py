from hertzforge.model.fixed.limits import ProportionalLimit
from hypothesis import given
from hypothesis import strategies as st


@given(st.floats(-9, 18))
def test_a_ratio_of_any_size_is_found_within_its_range(exponent):
    low = 10**exponent
    limit = ProportionalLimit.between(low, 1.03 * low)
    assert low <= limit.factor / 2**limit.shift <= 1.03 * low
