import numpy as np
import pytest
from hertzforge.model.blocks.cic import CicDecimator
from hertzforge.model.signals.converter import digitise
from hertzforge.model.signals.modulators import Modulator, RcLoop
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal
from support import cosines

KINDS = [Modulator(order, ternary) for order in (1, 2) for ternary in (False, True)]


def noise_db(error, oversampling):
    frequencies, power = signal.periodogram(error, window="blackmanharris")
    return 10 * np.log10(power[frequencies <= 0.5 / oversampling].sum())


@pytest.mark.parametrize("modulator", KINDS, ids=str)
def test_each_doubling_of_oversampling_gains_what_theory_says(modulator):
    busy = sum(cosines([0.00031, 0.00047, 0.00073], 1 << 19, 0.18))
    error = modulator.modulate(digitise(busy, 16)) - busy
    per_doubling = (noise_db(error, 8) - noise_db(error, 256)) / 5
    assert per_doubling == pytest.approx({1: 9, 2: 15}[modulator.order], abs=0.8)


def test_a_third_level_lowers_second_order_noise():
    wave = cosines(0.00073, 1 << 17, 0.5)[0]
    two, three = (Modulator(2, kind).modulate(digitise(wave, 16)) for kind in (False, True))
    assert set(three) == {-1, 0, 1} and set(two) == {-1, 1}
    assert noise_db(three - wave, 64) < noise_db(two - wave, 64) - 3


@pytest.mark.parametrize("modulator", KINDS, ids=str)
@pytest.mark.parametrize("abuse", ["high", "low", "square", "dc"])
def test_it_is_as_good_as_new_soon_after_overload(modulator, abuse):
    square = np.sign(cosines(0.003, 5000)[0])
    before = {"high": 1, "low": -1, "square": square, "dc": 0.97}[abuse] * np.ones(5000)
    wave = cosines(0.0011, 40_000, 0.5)[0]
    after = modulator.modulate(digitise(np.concatenate([before, wave]), 16))[5000:]
    # First-order noise depends on where the error starts, so "new" is any of several starts.
    fresh = [
        modulator.modulate(digitise(wave, 16), np.full(2, e)) for e in range(-32768, 32768, 8192)
    ]
    assert np.abs(np.cumsum((after - wave)[128:])).max() < 8
    assert noise_db((after - wave)[128:], 64) < max(noise_db(f - wave, 64) for f in fresh) + 2


def test_the_rc_loop_gives_the_input_tilted_by_its_filter():
    frequency, time_constant = 1 / 256, 30
    angle = 2 * np.pi * frequency * np.arange(1 << 16)
    stream = RcLoop(time_constant, 100).modulate(0.5 * np.cos(angle), np.zeros(2))
    response = 4 * np.mean(stream * np.exp(-1j * angle))
    tilt = 1 + 2j * np.pi * frequency * time_constant
    # The comparator's gain is about the time constant, which leaves the loop this far short.
    assert response == pytest.approx(tilt / (1 + tilt / time_constant), rel=0.02)


@given(st.integers(2, 256), st.integers(1, 4), st.booleans(), st.integers(0, 99))
def test_the_decimator_is_its_moving_sums_and_stays_within_its_span(ratio, order, mirrored, seed):
    decimator = CicDecimator(
        input_span=(-128, 127), decimation=ratio, order=order, mirrored=mirrored
    )
    inputs = np.random.default_rng(seed).integers(-128, 128, 12 * ratio)
    inputs[: 5 * ratio] = -128
    exact = np.where(mirrored & (np.arange(len(inputs)) % 2 == 1), -1.0 - inputs, inputs)
    for _ in range(order):
        exact = signal.lfilter(np.ones(ratio), 1, exact)
    samples = decimator.apply(inputs)
    assert np.array_equal(samples, exact[ratio - 1 :: ratio])
    assert decimator.span[0] <= samples.min() and samples.max() <= decimator.span[1]
