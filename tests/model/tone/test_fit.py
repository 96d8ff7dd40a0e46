"""The sine fit and its residuals, against floating point."""

import numpy as np
import pytest
from hertzforge.model.arrays import rms
from hertzforge.model.fixed.kernel import Kernel
from hertzforge.model.fixed.numpy_backend import evaluate
from hertzforge.model.signals.bounds import cramer_rao
from hertzforge.model.signals.converter import Converter
from hertzforge.model.tone.checks.residuals import Curve, cusum_of
from hertzforge.model.tone.fit.moments import parabola
from hypothesis import given
from hypothesis import strategies as st
from shapes import HARMONIC_FIT, VOICE
from support import cosines, designed


def least_squares(samples, start, orders=(1,)):
    """Frequency, amplitude and residual by Gauss–Newton, with DC and these harmonics unknown."""
    time, frequency = np.arange(len(samples)) - (len(samples) - 1) / 2, start
    for _ in range(6):
        turning = np.exp(2j * np.pi * frequency * np.outer(time, orders))
        basis = np.column_stack([turning.real, -turning.imag, np.ones(len(time))])
        weights = np.linalg.lstsq(basis, samples)[0]
        tone = (weights[0] + 1j * weights[len(orders)]) * turning[:, 0]
        slope = -2 * np.pi * time * tone.imag
        frequency += np.linalg.lstsq(np.column_stack([basis, slope]), samples)[0][-1]
    return frequency, abs(tone[0]), np.abs(samples - basis @ weights).sum()


def fitted_by_the_core(spec, design, waves):
    codes = Converter(spec).convert(waves.ravel())
    k = Kernel(1, design.estimator.frame)
    fitted = design.estimator.estimate(k, design.decimator.span).fitted
    measured = design.measure(codes)
    found = evaluate(k, [fitted.frequency, fitted.amplitude, fitted.residual], measured)
    frequency, amplitude, residual = (each[:, 0] for each in found)
    return measured["samples"], frequency / 2**design.fit.turn_bits, amplitude, residual


@pytest.mark.parametrize("snr_db", [10, 35])
def test_the_fit_finds_what_least_squares_finds(snr_db):
    spec, design = designed(VOICE[0], core=VOICE[2])
    truth, length = np.linspace(*spec.signal.relative_band, 150), spec.core.frame
    waves = cosines(truth, length, 0.3, snr_db) + 0.02
    samples, frequency, amplitude, residual = fitted_by_the_core(spec, design, waves)
    exact = np.array([least_squares(*row) for row in zip(samples, truth, strict=True)]).T
    assert rms(frequency - exact[0]) < 0.4 * cramer_rao(snr_db, length)
    assert np.allclose(amplitude, exact[1], rtol=0.03)
    assert np.allclose(residual, exact[2], rtol=0.25)


def test_fitted_harmonics_leave_no_bias_on_two_cycles():
    spec, design = designed(HARMONIC_FIT[0], input=HARMONIC_FIT[1], core=HARMONIC_FIT[2])
    truth, length = np.linspace(*spec.signal.relative_band, 100), spec.core.frame
    waves = cosines(truth, length, 0.5, 60)
    waves += sum(cosines(n * truth, length, 0.015, seed=n) for n in range(2, 6))
    samples, frequency, *_ = fitted_by_the_core(spec, design, waves)
    rows = list(zip(samples, truth, strict=True))
    with_them = np.array([least_squares(*row, orders=range(1, 6))[0] for row in rows])
    without = np.array([least_squares(*row)[0] for row in rows])
    assert rms(frequency - truth) < 1.5 * rms(with_them - truth) < rms(without - truth) / 5


@given(st.lists(st.integers(-5000, 5000), min_size=6, max_size=16), st.booleans())
def test_the_misfit_is_the_largest_running_sum_of_what_a_polynomial_leaves(values, allows_drift):
    k, time = Kernel(1), np.arange(len(values))
    inputs = [k.total(k.input(f"v{n}", (-5000, 5000))) for n in time]
    wanted = cusum_of(k, inputs, Curve(allows_drift=allows_drift, fraction_bits=7))
    misfit, moment = evaluate(k, wanted, {f"v{n}": np.array([v]) for n, v in enumerate(values)})
    left = values - np.polyval(np.polyfit(time, values, 1 + allows_drift), time)
    slack = 8 + np.abs(values).sum() / 500
    assert abs(misfit.item() - np.abs(np.cumsum(left)).max()) <= slack
    assert moment.item() == np.dot(parabola(len(values)), values)
