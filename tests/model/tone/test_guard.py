import numpy as np
import pytest
from hertzforge.model.arrays import rms
from hertzforge.model.checks.flags import Flag
from hertzforge.model.signals.bounds import cramer_rao
from hertzforge.model.tone.fit.moments import parabola
from hertzforge.verif.stimulus import mixed_samples
from support import DEFAULTS, PAPER, PAPER_AMPLITUDE, cosines, designed, limits_of, results_of

IN_BAND = np.random.default_rng(0).uniform(0.23, 0.25, 4000)
CORES = {
    "paper": ({}, PAPER),
    "any level": (DEFAULTS, PAPER),
    "fft": (DEFAULTS, {"method": "fft", "frame": 32}),
    "coherent": (DEFAULTS, PAPER | {"frames": 8}),
}


@pytest.fixture(params=CORES)
def core(request):
    signal, keys = CORES[request.param]
    return designed(signal, core=keys)


def misleading(core, frequencies, amplitude):
    """The share of results that are both unflagged and wrong."""
    spec, design = core
    results = results_of(
        spec, design, cosines(frequencies, design.samples_per_result, amplitude, 20)
    )
    # The Hann window doubles the error.
    allowed = 5 * cramer_rao(20, design.samples_per_result) * (2 if design.method == "fft" else 1)
    return np.mean((results.flags == 0) & (np.abs(results.hertz(1) - frequencies) > allowed))


def flags_of(core, amplitude, frequencies=IN_BAND):
    waves = cosines(frequencies, core[1].samples_per_result, amplitude, 20)
    return results_of(*core, waves).flags


def test_signals_within_the_spec_pass(core):
    for amplitude in core[0].signal.amplitudes:
        assert np.mean(flags_of(core, amplitude) != 0) <= 0.02


def test_silence_and_dc_are_all_flagged(core):
    levels = np.linspace(-1, 1, 401)[:, None] * np.ones(core[1].samples_per_result)
    assert all(results_of(*core, levels).flags & Flag.NO_SIGNAL)


@pytest.mark.parametrize("sigma", [0.01, 0.04, 0.2, 0.5, 2])
def test_noise_is_flagged(core, sigma):
    noise = np.random.default_rng(1).normal(0, sigma, (3000, core[1].samples_per_result))
    assert np.mean(results_of(*core, noise).flags == 0) <= 0.05


def test_a_tone_12_db_too_weak_is_no_signal(core):
    assert all(flags_of(core, core[0].signal.amplitudes[0] / 4) & Flag.NO_SIGNAL)


@pytest.mark.parametrize("amplitude", [1.3, 2, 10])
def test_a_clipped_tone_says_so(core, amplitude):
    assert np.mean(flags_of(core, amplitude) & Flag.CLIPPED != 0) > 0.9


def test_no_level_gives_wrong_results_unflagged(core):
    assert (
        max(misleading(core, IN_BAND[:1500], level) for level in np.geomspace(0.003, 3, 60)) <= 0.05
    )


def test_no_frequency_gives_wrong_results_unflagged(core):
    for frequency in np.arange(0.0025, 0.5, 0.0025):
        assert misleading(core, np.full(500, frequency), PAPER_AMPLITUDE) <= 0.05, frequency


@pytest.mark.parametrize("frequency", [0.215, 0.265])
def test_a_tone_just_outside_is_out_of_band(core, frequency):
    assert (
        np.mean(flags_of(core, PAPER_AMPLITUDE, np.full(500, frequency)) & Flag.OUT_OF_BAND != 0)
        > 0.95
    )


@pytest.mark.parametrize("amplitude", [10 ** (-30 / 20), 0.1, 0.2, PAPER_AMPLITUDE])
def test_gain_control_holds_the_error_over_level_dc_and_harmonics(amplitude):
    spec, design = designed(DEFAULTS, core=PAPER)
    waves = cosines(IN_BAND, 11, amplitude, 20) + 0.02
    for order in range(2, 6):
        waves += cosines(order * IN_BAND, 11, amplitude / 100, seed=order)
    assert rms(results_of(spec, design, waves).hertz(1) - IN_BAND) < 1.2 * cramer_rao(20, 11)


def test_a_spec_of_one_level_has_no_gain_control():
    assert designed(core=PAPER)[1].estimator.gain is None


WIDE_LEVELS = DEFAULTS | {"band": [10, 12], "level_dbfs": [-60, -6]}


@pytest.mark.parametrize(
    ("signal", "sections"),
    [
        (WIDE_LEVELS, {"input": {"format": "bitstream"}, "goal": {"results_per_second": 1}}),
        (WIDE_LEVELS | {"band": [0.9, 1]}, {"input": {"format": "bitstream", "oversampling": 16}}),
        (WIDE_LEVELS | {"band": [0.9, 1]}, {}),
    ],
    ids=["stream", "decimated stream", "decimated"],
)
def test_a_strong_tone_elsewhere_is_not_taken_for_a_weak_one_in_the_band(signal, sections):
    spec, design = designed(signal, **sections)
    rate = 100 * spec.input.transfers_per_sample
    aliases = 100 / spec.core.decimation - np.linspace(*signal["band"], 10)
    hertz = np.concatenate([np.linspace(13, 49, 70), aliases[aliases < 50]])
    results = results_of(spec, design, cosines(hertz / rate, 2 * design.samples_per_result, 0.4))
    assert all((results.flags[1::2] != 0) | (np.abs(results.hertz(100)[1::2] - hertz) < 0.05))


def test_at_a_low_snr_slips_and_noise_are_flagged_and_a_loud_clean_tone_is_not():
    spec, design = designed(DEFAULTS | {"snr_db": [0, 20]}, core=PAPER | {"frames": 16})
    noisy = results_of(spec, design, cosines(IN_BAND, 176, 0.1, 0))
    slipped = np.abs(noisy.hertz(1) - IN_BAND) > 1 / 176
    assert np.mean(slipped & (noisy.flags == 0)) < 0.002 < 0.01 < np.mean(slipped)
    assert all(results_of(spec, design, cosines(IN_BAND[:500], 176, 0.003, -30)).flags)
    assert not flags_of((spec, design), PAPER_AMPLITUDE).any()


@pytest.mark.parametrize("name", ["paper", "coherent", "large DC"])
def test_the_flags_are_those_of_the_same_checks_in_floating_point(name):
    signal, keys = CORES.get(
        name, (DEFAULTS | {"dc": 0.3}, {"method": "fft", "frame": 128, "frames": 8})
    )
    spec, design = designed(signal, core=keys)
    instruments, estimator, frames = design.instruments, design.estimator, design.combiner.frames
    inputs = mixed_samples(
        spec, np.random.default_rng(0), 4000, design.samples_per_result, 0
    ).ravel()
    samples = design.decimator.apply(inputs).reshape(-1, frames, estimator.frame)
    seen = estimator.estimates(samples.reshape(-1, estimator.frame), design.decimator.span)
    rough, amplitude, phase, detuning = (each.reshape(-1, frames) for each in seen)
    amplitude, results = amplitude.sum(axis=1), design.results(inputs, checked=True)

    limits = limits_of(design, amplitude=amplitude, level=amplitude)
    limit, meter = {name: each[0] for name, each in limits.items()}, instruments.meter

    # A code stands for the middle of its step.
    centred = samples + 0.5 - bool(meter.mean_factor) * samples.mean(axis=2, keepdims=True)
    deviation = ((np.abs(centred) - 0.5) / 2**meter.size_shift).sum(axis=(1, 2))
    excess = np.clip(np.abs(samples + 0.5) - 0.5 - meter.clip_level, 0, None).sum(axis=(1, 2))
    frequency = results.hertz(1) * 2**design.combiner.result_bits
    # Each is a flag, and a ratio that raises it from 1 up.
    checks = [
        (Flag.NO_SIGNAL, limit["too weak"] / np.maximum(amplitude, 0.1)),
        (Flag.NO_SIGNAL, amplitude / limit.get("too strong", np.inf)),
        (Flag.NO_SIGNAL, deviation / np.maximum(limit["deviation"], 0.1)),
        (Flag.OUT_OF_BAND, limit["below the band"] / np.maximum(frequency, 0.1)),
        (Flag.OUT_OF_BAND, frequency / limit["above the band"]),
        (Flag.CLIPPED, excess / limit["clipping"]),
    ]
    if "detuning" in limit:
        checks.append((Flag.OUT_OF_BAND, detuning.sum(axis=1) / np.maximum(limit["detuning"], 0.1)))
    if design.combiner.unwrapping:
        turn = 2**estimator.phase_bits
        expected = rough[:, 1:] * estimator.frame / 2**estimator.result_bits
        advance = expected + np.angle(np.exp(2j * np.pi * (np.diff(phase) / turn - expected))) / (
            2 * np.pi
        )
        path = np.cumsum(np.pad(advance, ((0, 0), (1, 0))), axis=1) * turn
        powers = np.vander(np.arange(frames), 2 + instruments.curve.allows_drift)
        left = path - path @ np.linalg.pinv(powers).T @ powers.T
        wander, most = np.abs(np.cumsum(left, axis=1)).max(axis=1), limit["frame cusum"]
        jitter = {"phase noise": np.abs(np.diff(advance, axis=1)).sum(axis=1) * turn}
        if following := limits_of(design, **jitter).get("frame cusum over the noise"):
            most = np.clip(*following, most)
        # The core rounds its curve, so within a few steps of the limit either answer is right.
        checks.append((Flag.NO_SIGNAL, np.where(abs(wander - most) > frames, wander / most, 1)))
        if bow := limit.get("frame curvature"):
            checks.append((Flag.NO_SIGNAL, np.abs(path @ parabola(frames)) / bow))
        checks.append((Flag.NO_SIGNAL, np.ptp(advance, axis=1) * turn / limit["spread"]))
    for flag in (Flag.NO_SIGNAL, Flag.OUT_OF_BAND, Flag.CLIPPED):
        worst = np.max([ratio for raised, ratio in checks if raised == flag], axis=0)
        clear = (np.abs(worst - 1) > 0.01) & (amplitude > limit["too weak"] / 4)
        assert np.array_equal(results.flags[clear] & flag != 0, worst[clear] > 1)
        assert 0 < np.mean(worst[clear] > 1) < 1
