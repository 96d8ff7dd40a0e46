"""The spectral core against the truth and against floating point, and what must not fool it."""

import numpy as np
import pytest
from hertzforge.model.carrier.challenges import challenge_carrier
from hertzforge.model.carrier.corrector import Corrector
from hertzforge.model.carrier.spectral.polar import TURN, floating_polar
from hertzforge.model.checks.flags import Flag
from hertzforge.model.errors import BadInput, CheckFailed
from hertzforge.model.fixed.kernel import Kernel, sample_inputs
from hertzforge.model.fixed.numpy_backend import evaluate
from hertzforge.model.kinds import design_core
from hertzforge.model.signals.carriers import Scene, at_the_input
from hertzforge.scripts.judging import judge
from hypothesis import given
from hypothesis import strategies as st
from shapes import FIVE
from support import carrier_spec, designed_carrier, results_of

FIELDS = {"fields": ["uncertainty_hz", "snr_db"]}


def read(core, modulation, snr_db, count=500, spacing=8, **scene):
    """The errors, the flags and the other fields."""
    (spec, design), rng = core, np.random.default_rng(3)
    scene = Scene((modulation,), (spacing, spacing), snr_db=(snr_db, snr_db), **scene)
    drawn = scene.draw(rng, count, design.samples_per_result)
    words, flags = results_of(spec, design, at_the_input(spec.signal, rng, drawn.samples))
    hertz, *others = design.interface.values(words).T
    return hertz - drawn.offset, flags, others


def rms(values):
    return np.sqrt(np.mean(values**2))


@pytest.fixture(scope="module")
def five():
    return designed_carrier(FIVE, output=FIELDS)


@pytest.mark.parametrize(
    ("modulation", "snr_db", "error", "flagged"),
    [
        ("bpsk", 0, 3e-5, 0.05),
        ("4pam", 0, 3e-5, 0.05),
        ("qpsk", 5, 3e-5, 0.05),
        ("qpsk", 30, 3e-5, 0.05),
        ("16qam", 10, 5e-5, 0.25),
        ("2fsk", 10, 1e-3, 0.05),
    ],
)
def test_each_listed_modulation_is_read_finely_and_says_how_well(
    five, modulation, snr_db, error, flagged
):
    errors, flags, (uncertainty, snr) = read(five, modulation, snr_db, count=2000)
    assert rms(errors[flags == 0]) < error and np.mean(flags != 0) < flagged
    assert 0.5 < rms((errors / uncertainty)[flags == 0]) < 2
    assert abs(np.median(snr) - snr_db) < 1 + snr_db / 10


@pytest.mark.parametrize(
    ("modulation", "snr_db"),
    [("8psk", 20), ("pi4qpsk", 10), ("pi4qpsk", 0), ("qpsk", -5), ("bpsk", -10)],
)
def test_what_has_no_line_to_trust_keeps_its_coarse_estimate(five, modulation, snr_db):
    errors, flags, _ = read(five, modulation, snr_db, count=4000)
    assert np.mean((flags == 0) & (np.abs(errors) > 2.4e-4)) <= 0.005
    assert np.median(np.abs(errors[flags & Flag.COARSE != 0])) < 0.02


@pytest.mark.parametrize("offset", [0, 1 / 8, 1 / 16, -1 / 6, 0.199])
def test_no_place_in_the_band_is_special(five, offset):
    errors, flags, _ = read(five, "bpsk", 10, count=100, band=(offset, offset))
    assert rms(errors[flags == 0]) < 1e-5 and np.mean(flags != 0) < 0.05 + 0.15 * (offset == 0)


def test_a_carrier_out_of_band_is_flagged(five):
    assert read(five, "bpsk", 10, count=100, band=(0.21, 0.79))[1].all()


def test_noise_and_broken_rails_are_flagged(five):
    assert max(one.wrong for one in challenge_carrier(*five, 10_000_000)) <= 0.005


def test_several_frames_are_finer_than_one():
    signal = {"modulations": ["bpsk"], "samples_per_symbol": 8, "snr_db": [0, 30]}
    one, many = (read(designed_carrier(signal, core={"frames": n}), "bpsk", 0, 60) for n in (1, 9))
    assert rms(many[0]) < 0.5 * rms(one[0][one[1] == 0]) and not many[1].any()


def test_the_line_is_where_floating_point_finds_it(five):
    waves = Scene(("bpsk",), snr_db=(0, 0)).draw(np.random.default_rng(0), 100, 1024)
    found = results_of(*five, 0.1 * waves.samples)
    centred = waves.samples * np.exp(-2j * np.pi * np.outer(waves.offset, np.arange(1024)))
    filtered = sum(np.roll(centred, n, axis=1) for n in range(4))
    spectrum = np.abs(np.fft.fft(filtered**2, 1 << 18))
    floating = waves.offset + np.fft.fftfreq(1 << 18)[spectrum.argmax(axis=1)] / 2
    # Nearer to each other than either is to the truth.
    assert rms((found.hertz(1) - floating)[found.flags == 0]) < rms(floating - waves.offset)


@given(st.integers(-4096, 4095), st.integers(-4096, 4095))
def test_the_polar_tables_follow_floating_point(i, q):
    k, inputs = Kernel(frame=1), sample_inputs(np.array([[[i, q]]]))
    found = evaluate(k, floating_polar(k.rails((-4096, 4095), is_complex=True)), inputs, True)
    level, angle, _ = map(np.ravel, found)
    point = complex(i + 0.5, q + 0.5)
    assert abs(level[0] - max(4 * np.log2(abs(point)), 0)) < 1
    assert abs(np.angle(point / np.exp(2j * np.pi * (angle[0] + 0.5) / TURN))) < 0.13


@given(st.integers(4, 24), st.integers(-(2**31), 2**31 - 1))
def test_the_corrector_is_a_rotation(bits, word):
    size = 2 ** (bits - 1)
    samples = np.random.default_rng(bits).integers(-size, size, (1, 200, 2))
    turned = samples[0] @ [1, 1j] * np.exp(-2j * np.pi * word / 2**32 * np.arange(200))
    expected = np.clip(np.column_stack([turned.real, turned.imag]), -size, size - 1)
    found = Corrector.for_bits(bits).turned_back(samples, np.array([word]))
    assert np.abs(found - expected).max() < 1.6 + size * 1e-4


def test_a_spec_that_the_spectral_method_cannot_serve_is_told_of_the_lags():
    spec, design = design_core(carrier_spec({"modulations": ["16qam"], "snr_db": [-10, 0]}))
    with pytest.raises(CheckFailed, match="flagged") as refusal:
        judge(spec, design)
    assert {"core.method": "autocorr"} in refusal.value.remedies


@pytest.mark.parametrize(
    ("sections", "cause"),
    [
        ({"output": {"corrected": True}, "input": {"channels": 2}}, "channels = 1"),
        ({"output": FIELDS, "core": {"method": "autocorr"}}, "autocorr method has only"),
        ({"output": {"corrected": True}, "core": {"frames": 64}}, "limit is 32768"),
    ],
)
def test_what_cannot_be_given_is_refused(sections, cause):
    with pytest.raises(BadInput, match=cause):
        design_core(carrier_spec({"modulations": ["2fsk"], "snr_db": [20, 30]}, **sections))
