"""The classical tone estimators, against the bound and against another library."""

import numpy as np
import pytest
from hertzforge.model.arrays import rms
from hertzforge.model.signals.bounds import cramer_rao
from hertzforge.model.tone.rivals import RIVALS, maximum_likelihood, phase_slope
from hypothesis import given
from hypothesis import strategies as st
from pyestimate.estimators import sin_param_estimate
from support import cosines

WIDE = (0.15, 0.35)
TRUTH = np.random.default_rng(0).uniform(0.23, 0.25, 4000)


@pytest.mark.parametrize("name", ["maximum likelihood", "Aboutanios–Mulgrew"])
@pytest.mark.parametrize("size", [11, 64])
@pytest.mark.parametrize("snr_db", [20, 60])
def test_the_strong_rivals_meet_the_bound(name, size, snr_db):
    found = RIVALS[name](cosines(TRUTH, size, snr_db=snr_db, seed=1), WIDE)
    assert rms(found - TRUTH) / cramer_rao(snr_db, size) == pytest.approx(1.02, abs=0.07)


def test_maximum_likelihood_agrees_with_pyestimate():
    frames = cosines(TRUTH[:12], 32, snr_db=10)
    # It removes each frame's mean, so both get frames that have none.
    frames -= frames.mean(axis=1, keepdims=True)
    theirs = [sin_param_estimate(frame, brute_Ns=200)[1] for frame in frames]
    assert maximum_likelihood(frames, WIDE) == pytest.approx(theirs, abs=cramer_rao(10, 32) / 10)


WORST_BINS = {"peak": 0.52, "quadratic": 0.26, "barycentric": 0.3, "zero crossings": 0.07}


@pytest.mark.parametrize("name", RIVALS)
@given(st.floats(*WIDE), st.integers(0, 100))
def test_each_finds_a_clean_tone_within_its_own_bias(name, frequency, seed):
    [found] = RIVALS[name](cosines(frequency, 64, seed=seed), WIDE)
    assert abs(found - frequency) * 64 < WORST_BINS.get(name, 0.005)


def test_the_phase_slope_meets_the_bound_for_all_its_samples():
    frames = cosines(TRUTH, 330, snr_db=20, seed=1).reshape(-1, 30, 11)
    assert rms(phase_slope(frames, (0.23, 0.25)) - TRUTH) < 1.1 * cramer_rao(20, 330)


def test_beyond_the_frame_rate_the_phase_slope_needs_a_coarse_answer():
    frames = cosines(0.31, 330).reshape(1, 30, 11)
    assert phase_slope(frames, WIDE) == pytest.approx(0.31 - 1 / 11, abs=1e-4)
    assert phase_slope(frames, WIDE, np.full((1, 30), 0.3)) == pytest.approx(0.31, abs=1e-4)
