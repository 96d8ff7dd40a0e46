import numpy as np
import pytest
from hertzforge.model.arrays import rms
from hertzforge.model.checks.flags import Flag
from hertzforge.model.core.design import Replay
from hertzforge.model.fixed.kernel import Kernel
from hertzforge.model.fixed.numpy_backend import evaluate
from hertzforge.model.signals.bounds import cramer_rao
from hertzforge.model.signals.converter import digitise
from hertzforge.model.tone.frames.estimator import FrameEstimate
from hypothesis import given
from hypothesis import strategies as st
from support import DEFAULTS, PAPER, PAPER_AMPLITUDE, cosines, designed, results_of

FREQUENCIES = np.random.default_rng(0).uniform(0.23, 0.25, 2000)
DECIMATED = {"method": "fft", "frame": 16, "decimation": 12, "frames": 2}
LOW = DEFAULTS | {"band": [1, 1.5]}


def error_of(core, snr_db):
    spec, design = designed(core=PAPER | core)
    waves = cosines(FREQUENCIES, design.samples_per_result, PAPER_AMPLITUDE, snr_db)
    return rms(results_of(spec, design, waves).hertz(1) - FREQUENCIES)


@pytest.mark.parametrize("snr_db", [10, 20])
def test_thirty_frames_by_phase_are_near_the_bound_for_all_their_samples(snr_db):
    assert error_of({"frames": 30}, snr_db) <= 1.3 * cramer_rao(snr_db, 330)


def test_the_mean_gains_only_the_root_of_the_frames():
    assert 1 < error_of({"frames": 4, "combine": "mean"}, 20) / (cramer_rao(20, 11) / 2) < 1.3


@given(st.integers(0, 999))
def test_the_combiner_is_a_least_squares_line(seed):
    rng, (_, design) = np.random.default_rng(seed), designed(core=PAPER | {"frames": 30})
    estimator, combiner = design.estimator, design.combiner
    frequency, time, turn = rng.uniform(0.23, 0.25), 11 * np.arange(30), 1 << estimator.phase_bits
    phase = np.rint((frequency * time + rng.normal(0, 0.03, 30)) * turn).astype(int)
    coarse = np.rint((frequency + rng.normal(0, 0.005, 30)) * 2**estimator.result_bits).astype(int)
    k, measured = Kernel(frames=30), {"frequency": coarse, "phase": phase % turn}
    rough, angle = (
        k.input("frequency", (0, 1 << estimator.result_bits)),
        k.input("phase", (0, turn)),
    )
    combined = combiner.combine(k, FrameEstimate(rough, rough, angle, rough))
    [result], [curvature] = evaluate(
        k, [combined.frequency, combined.curvature], measured, checked=True
    )
    assert curvature == pytest.approx(2 * np.sum(phase - np.linspace(phase[0], phase[-1], 30)))
    assert result == pytest.approx(
        np.polyfit(time, phase / turn, 1)[0] * 2**combiner.result_bits, abs=2
    )


def mains(example, hertz, step_turns=0.0):
    """One second of mains with a 5% third harmonic. `hertz` is by tone and perhaps by sample."""
    core = example("mains")
    turns = np.cumsum(np.broadcast_to(hertz, (len(hertz), 400)), axis=1) / 400
    turns += np.random.default_rng(2).random((len(hertz), 1)) + step_turns * (np.arange(400) > 150)
    waves = 0.3 * np.cos(2 * np.pi * turns) + 0.015 * np.cos(6 * np.pi * turns + 1)
    return results_of(core.spec, core.design, waves)


def test_steady_mains_is_within_5_mhz_anywhere_in_the_band(example):
    hertz = np.linspace(45, 55, 4001)
    results = mains(example, hertz[:, None])
    assert np.abs(results.hertz(400) - hertz).max() <= 0.005
    assert not results.flags.any()


def test_a_grids_wander_passes_and_a_jump_is_flagged(example):
    steady = np.linspace(46, 54, 50)[:, None]
    assert not mains(example, steady + np.linspace(0, 0.05, 400)).flags.any()
    assert all(mains(example, steady + 0.3 * (np.arange(400) > 200)).flags & Flag.NO_SIGNAL)
    assert all(mains(example, steady, step_turns=0.03).flags & Flag.NO_SIGNAL)


@given(st.lists(st.integers(0, 3000), max_size=8))
def test_any_cutting_of_the_input_gives_the_same_results(cuts):
    _, design = designed(LOW, core=DECIMATED)
    inputs = digitise(cosines(0.012, 3000, snr_db=10)[0], 12)
    pieces = list(map(Replay(design).feed, np.split(inputs, sorted(cuts))))
    assert all(
        map(np.array_equal, map(np.concatenate, zip(*pieces, strict=True)), design.results(inputs))
    )
    assert design.results(inputs).flags[0] & Flag.SETTLING and not design.results(inputs).flags[1]


@pytest.mark.parametrize(
    ("port", "core"),
    [
        ({}, DECIMATED),
        ({"packets": True}, DECIMATED),
        ({}, DECIMATED | {"frames": 1, "frame": 32}),
        ({}, DECIMATED | {"window": "none"}),
        ({}, {"frame": 12, "hidden": [3, 2], "decimation": 12, "frames": 3}),
    ],
    ids=str,
)
def test_on_a_sweep_a_result_is_the_frequency_at_its_stated_instant(port, core):
    spec, design = designed(LOW, input=port, core=core)
    hop, rng, lags = design.samples_per_result, np.random.default_rng(0), []
    time = np.arange(2 * hop) - design.interface.instants(1)
    frequency, turns = rng.uniform(0.011, 0.014, (2000, 1)), rng.random((2000, 1))
    # Each tone sweeps both ways through the same instant, so that any bias cancels.
    for rate in (0.0005 / hop, -0.0005 / hop):
        sweeps = 0.5 * np.cos(2 * np.pi * (turns + (frequency + rate * time / 2) * time))
        lags.append((results_of(spec, design, sweeps).hertz(1)[1::2] - frequency[:, 0]) / rate)
    assert np.mean(lags) == pytest.approx(0, abs=1)


def test_each_packet_stands_alone_and_a_short_one_says_so():
    _, design = designed(LOW, input={"packets": True}, core=DECIMATED)
    length = design.samples_per_result
    first, second = digitise(cosines([0.011, 0.014], length + 50), 12)
    together = design.packet_results([first, second[:-51], second[:length], first])
    assert together.flags.tolist() == [0, Flag.NO_SIGNAL, 0, 0]
    assert together.words[0] == together.words[3]
    assert together.words[2] == design.packet_results([second]).words[0]
    assert together.hertz(1)[[0, 2]] == pytest.approx([0.011, 0.014], abs=1e-5)
