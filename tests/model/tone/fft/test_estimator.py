import numpy as np
import pytest
from hertzforge.model.fixed.cordic import Cordic
from hertzforge.model.fixed.integers import proper_fraction
from hertzforge.model.signals.converter import digitise
from hertzforge.model.spec import FftSpec
from hertzforge.model.tone.fft.sizing import WordLengths, design_fft, make_fft
from hertzforge.model.tone.rivals import spectral_estimate
from hypothesis import given
from hypothesis import strategies as st
from support import cosines, make_spec

WIDE = {"band": [0.5, 49.5]}
ESTIMATORS = [(w, i) for w in ("hann", "none") for i in ("barycentric", "quadratic", "peak")]


def resolved(spec, size, frames=1):
    return FftSpec.of(spec, frame=size, decimation=1, frames=frames)


def in_bins(spec, size, waves):
    decimator, fft = design_fft(resolved(spec, size))
    return (
        fft.estimates(decimator.apply(digitise(waves, 12)), decimator.span).frequency
        / 2**fft.fraction_bits
    )


@given(st.integers(3, 10), st.integers(0, 2**32), st.integers(5, 16))
def test_the_transform_is_numpys_and_stays_within_its_limit(stages, seed, twiddle_bits):
    size, rng = 1 << stages, np.random.default_rng(seed)
    _, fft = make_fft(resolved(make_spec(), size), WordLengths(12, twiddle_bits))
    squares = np.sign(cosines(rng.integers(0, size // 2 + 1, 8) / size, size, seed=seed))
    frames = np.vstack([rng.integers(-2048, 2048, (8, size)), squares * 2047.5 - 0.5]).astype(int)
    real, imag = fft.transform(frames)
    slack = stages * (1 + 2048 * 2.0**-twiddle_bits / 2)
    assert np.abs(real + 1j * imag - np.fft.rfft(frames) / size).max() <= slack
    assert np.hypot(real, imag).max() <= fft.spectrum_limit


@given(st.integers(-(2**22), 2**22), st.integers(-(2**22), 2**22), st.integers(3, 12))
def test_cordic_gives_the_length(real, imag, steps):
    gain = np.prod(np.hypot(1, 2.0 ** -np.arange(steps)))
    got = Cordic(steps=steps).polar(np.array(real), np.array(imag))[0]
    length = gain * np.hypot(real, imag)
    assert abs(got - length) <= length * 2.0 ** (1 - 2 * steps) + 2 * steps


@given(st.floats(0, 1), st.integers(5, 14))
def test_cordic_gives_the_angle(turns, steps):
    cordic, point = Cordic.with_phase(steps), 2**20 * np.exp(2j * np.pi * turns)
    got = cordic.polar(np.array(int(point.real)), np.array(int(point.imag)))[1]
    miss = (got / 2**cordic.phase_bits + 0.25 - turns + 0.5) % 1 - 0.5
    assert abs(miss) <= 2.0 ** (1 - steps) / (2 * np.pi) + (steps + 1) / 2**cordic.phase_bits


@pytest.mark.parametrize("steps", [8, 13])
def test_cordics_angle_has_no_step_between_the_half_planes(steps):
    cordic, turns = Cordic.with_phase(steps), np.random.default_rng(0).random(20_000)
    point = np.rint(2**20 * np.exp(2j * np.pi * turns))
    got = cordic.polar(point.real.astype(int), point.imag.astype(int))[1]
    miss = ((got / 2**cordic.phase_bits + 0.75 - turns) % 1 - 0.5) * 2**cordic.phase_bits
    assert abs(miss[point.real > 0].mean() - miss[point.real < 0].mean()) < 1.5


@pytest.mark.parametrize("window", ["hann", "none"])
def test_the_phase_is_the_tones_own_at_the_windows_centre(window):
    spec = resolved(make_spec({"band": [20, 30]}, core={"window": window}), 256, frames=4)
    decimator, fft = make_fft(spec, WordLengths())
    frequency, turns = np.random.default_rng(1).uniform([[0.2], [0]], [[0.3], [1]], (2, 300))
    time = np.arange(256) - fft.twice_centre / 2
    waves = 0.7 * np.cos(2 * np.pi * (np.outer(frequency, time) + turns[:, None]))
    got = (
        fft.estimates(decimator.apply(digitise(waves, 12)), decimator.span).phase
        / 2**fft.phase_bits
    )
    assert np.abs((got + 0.25 - turns + 0.5) % 1 - 0.5).max() < 0.003


@given(st.integers(0, 2**20), st.integers(2**14, 2**20))
def test_a_fraction_is_the_quotient_and_saturates(numerator, denominator):
    got = proper_fraction(np.array([numerator]), np.array([denominator]), 10)[0]
    assert got < 1024
    assert got / 1024 == pytest.approx(min(numerator / denominator, 1), abs=1.1 / 1024)


def test_with_no_window_it_is_the_papers_equation_11():
    spec = make_spec({"band": [2, 48]}, core={"window": "none"})
    waves = cosines(np.random.default_rng(0).uniform(0.02, 0.48, 20_000), 64, snr_db=20)
    spectrum = np.abs(np.fft.rfft(digitise(waves, 12)))
    peak = 1 + spectrum[:, 1:-1].argmax(1)
    s1, s2, s3 = (spectrum[np.arange(len(peak)), peak + step] for step in (-1, 0, 1))
    no_tie = np.maximum(s1, s3) < 0.99 * s2
    difference = in_bins(spec, 64, waves) - (peak + (s3 - s1) / (s1 + s2 + s3))
    assert no_tie.mean() > 0.95
    assert np.abs(difference[no_tie]).max() < 0.01


@pytest.mark.parametrize("size", [16, 128, 1024])
@pytest.mark.parametrize(("window", "interpolation"), ESTIMATORS)
def test_each_estimator_follows_floating_point(size, window, interpolation):
    spec = make_spec({"band": [20, 33]}, core={"window": window, "interpolation": interpolation})
    waves = cosines(np.random.default_rng(size).uniform(0.2, 0.33, 500), size, snr_db=20)
    exact = size * spectral_estimate(waves, (1, size // 2 - 1), window, interpolation)
    assert np.quantile(np.abs(in_bins(spec, size, waves) - exact), 0.98) < 0.006


@pytest.mark.parametrize("size", [8, 64])
@pytest.mark.parametrize(("window", "interpolation"), ESTIMATORS)
def test_a_tone_on_any_bin_reads_as_that_bin_whatever_the_dc(size, window, interpolation):
    signal = WIDE | {"dc": 0.6, "level_dbfs": -12}
    spec = make_spec(signal, core={"window": window, "interpolation": interpolation})
    bins = np.repeat(np.arange(1, size // 2), 20)
    waves = cosines(bins / size, size, amplitude=0.25) + 0.6
    assert in_bins(spec, size, waves) == pytest.approx(bins, abs=0.01)


@pytest.mark.parametrize("interpolation", ["barycentric", "quadratic"])
def test_a_tone_between_two_equal_bins_reads_as_midway(interpolation):
    spec = make_spec(WIDE, core={"interpolation": interpolation})
    bins = np.repeat(np.arange(4, 28), 20) + 0.5
    assert in_bins(spec, 64, cosines(bins / 64, 64)) == pytest.approx(bins, abs=0.01)


def test_near_the_edge_bins_hann_reads_near_the_truth_and_no_window_as_equation_11():
    bins = np.concatenate([np.linspace(1, 2.5, 500), np.linspace(13.5, 15, 500)])
    waves = cosines(bins / 32, 32)
    assert in_bins(make_spec(WIDE), 32, waves) == pytest.approx(bins, abs=0.35)
    exact = 32 * spectral_estimate(waves, (1, 15), "none", "barycentric")
    plain = in_bins(make_spec(WIDE, core={"window": "none"}), 32, waves)
    assert np.quantile(np.abs(plain - exact), 0.99) < 0.01


def test_dc_does_not_move_a_tone_two_bins_above_it():
    spec = make_spec({"band": [6.3, 12], "dc": 0.5, "level_dbfs": -20})
    bins = np.linspace(2.1, 3.5, 300)
    assert in_bins(spec, 32, cosines(bins / 32, 32, 0.1) - 0.5) == pytest.approx(bins, abs=0.04)
