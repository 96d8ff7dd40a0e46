"""The carrier generator against theory, and the classical rivals on it."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.signal
from hertzforge.model.carrier.rivals import RIVALS, kay, spectral
from hertzforge.model.signals.carriers import CONSTELLATIONS, Scene, root_raised_cosine
from hypothesis import given
from hypothesis import strategies as st

CLEAN = Scene(snr_db=(200, 200), roll_off=(0.5, 0.5))


def drawn(scene=CLEAN, count=200, length=1024, **changes):
    return replace(scene, **changes).draw(np.random.default_rng(0), count, length)


def at_baseband(carriers):
    time = np.arange(carriers.samples.shape[1])
    return carriers.samples * np.exp(-2j * np.pi * carriers.offset[:, None] * time)


def textbook_pulse(t, b):
    top = np.sin(np.pi * t * (1 - b)) + 4 * b * t * np.cos(np.pi * t * (1 + b))
    return top / (np.pi * t * (1 - (4 * b * t) ** 2))


@given(st.floats(0.2, 0.7))
def test_the_pulse_is_the_textbooks(roll_off):
    time = np.linspace(-3, 3, 100) + 1e-3 * np.e
    assert root_raised_cosine(time, roll_off) == pytest.approx(
        textbook_pulse(time, roll_off), abs=1e-6
    )


@pytest.mark.parametrize("spacing", [4, 6.3, 16])
def test_the_spectrum_is_a_raised_cosine_around_the_offset(spacing):
    waves = at_baseband(drawn(modulations=("16qam",), samples_per_symbol=(spacing, spacing)))
    bins, power = scipy.signal.welch(waves, nperseg=256, return_onesided=False, detrend=False)
    across_the_edge = np.clip((np.abs(bins) * spacing - 0.25) / 0.5, 0, 1)
    expected = np.cos(np.pi / 2 * across_the_edge) ** 2
    assert power.mean(axis=0) / spacing == pytest.approx(expected, abs=0.08)


@pytest.mark.parametrize("snr_db", [-10, 0, 20])
@pytest.mark.parametrize("faded", [0, 1])
def test_the_snr_is_per_sample(snr_db, faded):
    waves = at_baseband(drawn(modulations=("bpsk",), snr_db=(snr_db, snr_db), faded=faded))
    power = np.abs(np.fft.fft(waves * np.hanning(1024))) ** 2
    noise = power[:, np.abs(np.fft.fftfreq(1024)) > 0.2].mean()
    assert 10 * np.log10(power.mean() / noise - 1) == pytest.approx(snr_db, abs=0.3)


def test_the_square_of_offset_qpsk_has_a_line_a_symbol_rate_to_either_side():
    [wave] = at_baseband(drawn(count=1, length=8192, modulations=("oqpsk",)))
    assert set(np.argsort(np.abs(np.fft.fft(wave**2)))[-2:]) == {1024, 8192 - 1024}


@pytest.mark.parametrize("modulation", [name for name in CONSTELLATIONS if name != "oqpsk"])
def test_a_matched_filter_gives_the_constellation(modulation):
    [wave] = at_baseband(drawn(count=1, length=8192, modulations=(modulation,)))
    points = CONSTELLATIONS[modulation] / np.sqrt(np.mean(np.abs(CONSTELLATIONS[modulation]) ** 2))
    power, fits = (8 if modulation == "8psk" else 4), []
    for delay in np.arange(0, 8, 0.25):
        pulse = textbook_pulse((np.arange(-40, 41) + delay + 1e-6) / 8, 0.5)
        symbols = np.convolve(wave, pulse, "valid")[::8]
        if modulation == "pi4qpsk":
            symbols *= np.exp(-0.25j * np.pi * np.arange(len(symbols)))
        symbols /= np.sqrt(np.mean(np.abs(symbols) ** 2))
        turn = (np.mean(symbols**power) / np.mean(points**power)) ** (-1 / power)
        for quarter in (1, 1j):
            distances = np.abs((symbols * quarter * turn / abs(turn))[:, None] - points)
            fits.append((distances.min(axis=1).mean(), len(set(distances.argmin(axis=1)))))
    distance, used = min(fits)
    assert distance < 0.04
    assert used == len(points)


def test_fsk_has_a_steady_envelope_and_two_tones_around_the_carrier():
    waves = at_baseband(drawn(modulations=("2fsk",), fsk_index=(0.8, 0.8)))
    advances = np.angle(waves[:, 1:] / waves[:, :-1]) / (2 * np.pi)
    assert np.abs(waves) == pytest.approx(1, abs=1e-4)
    assert np.quantile(advances, [0, 0.3, 0.7, 1]) == pytest.approx(
        np.array([-1, -1, 1, 1]) * 0.8 / 16, abs=1e-4
    )


def test_a_seed_repeats_and_draws_span_the_scene():
    first, second = (drawn(Scene(snr_step_db=2), 2000, 64) for _ in range(2))
    assert np.array_equal(first.samples, second.samples)
    assert set(first.snr_db) == set(range(-20, 31, 2))
    assert np.ptp(first.offset) == pytest.approx(0.4, abs=0.005)
    assert np.mean(np.abs(first.samples) ** 2, axis=1) == pytest.approx(1, abs=1e-4)


def test_kay_meets_the_bound_on_a_bare_carrier():
    rng, length, snr = np.random.default_rng(0), 32, 100
    noise = rng.normal(0, (2 * snr) ** -0.5, (4000, 2 * length)).view(complex)
    errors = kay(np.exp(2j * np.pi * 0.13 * np.arange(length)) + noise) - 0.13
    bound = 6 / ((2 * np.pi) ** 2 * snr * length * (length**2 - 1))
    assert np.mean(errors**2) == pytest.approx(bound, rel=0.1)


@pytest.mark.parametrize("name", RIVALS)
def test_every_rival_finds_fsk_on_either_side(name):
    carriers = drawn(modulations=("2fsk",), snr_db=(20, 20), band=(-0.12, 0.12))
    assert np.mean((RIVALS[name](carriers.samples) - carriers.offset) ** 2) < 4e-5


@pytest.mark.parametrize("snr_db", [0, 10, 30])
def test_the_spectral_estimator_finds_the_line_of_bpsk(snr_db):
    carriers = drawn(Scene(("bpsk",), snr_db=(snr_db, snr_db)), 500)
    assert np.mean((spectral(carriers.samples) - carriers.offset) ** 2) < 1e-9
