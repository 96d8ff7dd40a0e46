import numpy as np
import pytest
from hertzforge.model.checks.calibration import highest_reached, lowest_reached, upper_limit
from hertzforge.model.checks.check import Term, at_least, at_most, check
from hertzforge.model.fixed.kernel import Kernel
from hertzforge.model.fixed.numpy_backend import evaluate
from hypothesis import given
from hypothesis import strategies as st


@given(st.floats(-9, 18))
def test_a_ratio_of_any_size_is_found_within_its_range(exponent):
    low = 10**exponent
    term = Term.ratio("level", low, 1.03 * low)
    assert low <= term.weights["level"] / 2**term.shift <= 1.03 * low


@given(st.integers(-9, 9), st.integers(0, 3), st.integers(-9, 9), st.integers(-9, 9))
def test_a_check_fails_just_where_all_its_limits_are_broken(weight, shift, most, least):
    a, b = np.indices((21, 21)).reshape(2, -1) - 10
    one = check(
        "", at_most("a", Term(weights={"b": weight}, shift=shift), most), at_least("b", least)
    )
    k = Kernel()
    found = {name: k.last(k.input(name, (-10, 10))) for name in one.names}
    wanted = [one.fails(found).test, one.passes(found).test]
    fails, passes = evaluate(k, wanted, {"a": a, "b": b})
    expected = (a > np.floor(weight * b / 2**shift) + most) & (b < least)
    assert np.array_equal(fails < 0, expected) and np.array_equal(passes < 0, ~expected)


@pytest.mark.parametrize("share", [0.01, 0.001])
def test_a_limit_gives_its_share_of_false_alarms_whatever_the_outliers(share):
    trial, fresh = np.random.default_rng(0).normal(5, 2, (2, 200_000))
    assert np.mean(fresh > highest_reached(trial, share)) == pytest.approx(share, rel=0.3)
    assert np.mean(fresh < lowest_reached(trial, share)) == pytest.approx(share, rel=0.3)
    trial[:300] = 1000
    assert np.mean(fresh > upper_limit(trial, share)) == pytest.approx(share, rel=0.3)
