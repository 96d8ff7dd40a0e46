from dataclasses import replace

import numpy as np
import pytest
from hertzforge.model.core.interface import InputLayout
from hertzforge.model.fixed.integers import fold, signed_bits, signed_digits, with_sign_of
from hertzforge.model.signals.bounds import band_centre_error, cramer_rao, samples_for_error
from hertzforge.model.signals.converter import digitise
from hertzforge.model.signals.seeds import Purpose, generator
from hertzforge.model.signals.tones import draw_tones
from hypothesis import assume, given
from hypothesis import strategies as st
from support import make_spec


def test_the_bound_is_the_inverse_of_the_fisher_information():
    length, frequency, snr = 200, 0.21, 100
    angle = 2 * np.pi * frequency * np.arange(length) + 0.4
    slopes = np.stack(
        [np.cos(angle), -np.sin(angle), -2 * np.pi * np.arange(length) * np.sin(angle)]
    )
    information = slopes @ slopes.T * 2 * snr
    assert cramer_rao(20, length) == pytest.approx(
        np.linalg.inv(information)[2, 2] ** 0.5, rel=0.01
    )


def test_the_centre_line_is_the_spread_of_the_band():
    assert band_centre_error((23, 25)) == pytest.approx(np.linspace(23, 25, 10001).std(), rel=1e-3)


def test_a_tone_has_its_stated_level_dc_harmonics_and_snr():
    signal = {"band": [7, 8], "snr_db": 30, "level_dbfs": -12, "dc": 0.1, "harmonics_dbc": -20}
    rng = np.random.default_rng(1)
    tones = draw_tones(make_spec(signal).signal, rng, 1)
    wave = tones.waveform(rng, 50_000)[0]
    angles = np.outer(2 * np.pi * tones.frequency[0] * np.arange(len(wave)), range(1, 6))
    basis = np.column_stack([np.cos(angles), np.sin(angles), np.ones(len(wave))])
    fitted = np.linalg.lstsq(basis, wave)[0]
    sizes = np.hypot(fitted[:5], fitted[5:10])
    assert sizes[0] == pytest.approx(10 ** (-12 / 20), rel=1e-3)
    assert sizes[1:] / sizes[0] == pytest.approx(tones.harmonics[0], abs=1e-3)
    assert fitted[10] == pytest.approx(tones.dc[0], abs=1e-3)
    assert sizes[0] ** 2 / 2 / np.var(wave - basis @ fitted) == pytest.approx(1000, rel=0.03)


def test_tones_cover_the_ranges_with_unknown_phase():
    signal = make_spec({"snr_db": [60, 70], "level_dbfs": [-20, -6]}).signal
    rng = np.random.default_rng(2)
    tones = draw_tones(signal, rng, 20_000)
    for values, ends in (
        (tones.frequency, (0.23, 0.25)),
        (tones.snr_db, (60, 70)),
        (tones.amplitude, signal.amplitudes),
    ):
        assert (values.min(), values.max()) == pytest.approx(ends, rel=1e-3)
    first = tones.waveform(rng, 1)[:, 0] / tones.amplitude
    assert (first.mean(), first.var()) == pytest.approx((0, 0.5), abs=0.02)


def test_oversampled_noise_keeps_its_power_below_half_the_sample_rate():
    rng = np.random.default_rng(3)
    tones = replace(draw_tones(make_spec({"snr_db": -30}).signal, rng, 1), amplitude=np.ones(1))
    power = (
        np.abs(np.fft.rfft(tones.waveform(rng, 20_000, oversampling=16)[0], norm="forward")) ** 2
    )
    assert 2 * power[:8000].sum() == pytest.approx(0.8 * 500, rel=0.03)
    assert power[12_000:].sum() < 1e-3 * power.sum()


@given(st.floats(-20, 60), st.floats(1e-8, 1e-3))
def test_samples_for_an_error_reach_it(snr_db, error):
    samples = samples_for_error(snr_db, error, is_complex=False)
    assume(samples > 4)
    assert cramer_rao(snr_db, samples) <= error < cramer_rao(snr_db, samples - 2)


def test_a_seed_repeats_and_each_purpose_has_its_own_signals():
    drawn = [generator(5, purpose).random() for purpose in (*Purpose, Purpose.TRAINING)]
    assert drawn[0] == drawn[-1]
    assert len(set(drawn)) == len(Purpose)


def test_the_converter_rounds_and_saturates():
    wave = np.array([-3, -1, -0.4 / 128, 0.6 / 128, 1, 3])
    assert digitise(wave, 8).tolist() == [-128, -128, 0, 1, 127, 127]


@pytest.mark.parametrize(
    ("encoding", "words"),
    [("signed", [0x800, 0xFFF, 0, 0x7FF]), ("offset", [0, 0x7FF, 0x800, 0xFFF])],
)
def test_port_words(encoding, words):
    assert (
        InputLayout.of(make_spec(input={"encoding": encoding}))
        .words(np.array([-2048, -1, 0, 2047]))
        .tolist()
        == words
    )


@given(st.integers(-(2**40), 2**40))
def test_integer_helpers(value):
    digits = signed_digits(value)
    assert sum(sign << place for place, sign in digits) == value
    assert all(np.diff([place for place, _ in digits]) > 1)
    half = 1 << signed_bits(value, value) - 1
    assert -half <= value < half and (half == 1 or not -half // 2 <= value < half // 2)
    array = np.array([value])
    assert fold(array) >= 0 and with_sign_of(array, fold(array)) == value
