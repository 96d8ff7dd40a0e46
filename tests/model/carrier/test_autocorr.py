"""The carrier's kernel against the same formulas in floating point."""

import numpy as np
from hertzforge.model.checks.flags import Flag
from hertzforge.model.fixed.kernel import Kernel
from hertzforge.model.fixed.numpy_backend import evaluate, kernel_results
from support import limits_of

COUNT = 20_000


def test_the_correction_and_the_flags_follow_floating_point(example):
    design, rng = example("carrier_autocorr").design, np.random.default_rng(0)
    estimator, turn = design.estimator, 2 * design.estimator.half_turn
    lags = np.array(estimator.lags)[:, None]
    # Lengths whose ratios lie in the middle of the tables' cells.
    coherence, *decays = rng.integers(0, 8, (len(lags) - 1, COUNT))
    power = rng.uniform(100, 3000, COUNT)
    first = power * (coherence + 0.5) / 8
    lengths = np.rint([power, first, *(first * (decay + 0.5) / 8 for decay in decays)])
    angles = lags * rng.uniform(-0.4, 0.4, COUNT) + rng.normal(0, 0.03, lengths.shape)
    angles = np.rint((angles + 0.5) % 1 * turn - turn / 2) / turn
    measured = {"clipped": rng.integers(0, 12, COUNT), "rails": np.ones(COUNT, int)}
    for n in range(len(lags)):
        measured |= zip(
            estimator.names(n), np.array([lengths[n], angles[n] * turn], int), strict=True
        )

    def wrapped(turns):
        return np.angle(np.exp(2j * np.pi * turns)) / (2 * np.pi)

    frequency, evidence = wrapped(angles[1] - angles[0]), lengths[1] / 2
    clear = first > 100
    for n, (gains, decay) in enumerate(zip(estimator.gains, decays, strict=True), 2):
        miss = wrapped(angles[n] - angles[0] - lags[n] * frequency)
        frequency += miss * np.reshape(gains, (8, 8))[coherence, decay] / 2**estimator.gain_bits
        clear &= np.abs(np.abs(miss) - 0.25) * turn > 3
        evidence += np.where(np.abs(miss) < 0.25, lengths[n], -lengths[n] * (n == 2))
    k = Kernel()
    found = evaluate(k, estimator.read(estimator.vectors(k, 2000)), measured, checked=True)
    assert np.abs(wrapped(found[0] / turn - frequency))[clear].max() * turn <= 1.5
    assert np.abs(found[3] - evidence)[clear].max() <= 2

    beyond = np.abs(frequency) * turn - design.band[1] - np.array(design.margins)[coherence]
    limits = limits_of(design, power=power)
    [needed] = limits["evidence"]
    expected = (
        Flag.NO_SIGNAL * ((lengths[0] < limits["too weak"][0]) | (evidence < needed))
        + Flag.OUT_OF_BAND * (beyond > 0)
        + Flag.CLIPPED * (measured["clipped"] > limits["clipping"][0])
    )
    clear &= (np.abs(beyond) > 2) & (np.abs(evidence - needed) > 3)
    flags = kernel_results(design.kernel(), measured)[1]
    assert np.array_equal(flags[clear], expected[clear])
    assert len(np.unique(flags[clear])) > 4
