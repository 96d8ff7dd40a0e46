import numpy as np
import pytest
from hertzforge.hdl.carrier.program import write_program
from hertzforge.hdl.sequencer.interpreter import interpret
from hertzforge.model.fixed.numpy_backend import kernel_results
from shapes import CARRIER_SHAPES
from support import designed_carrier

LANES = 5000


@pytest.mark.parametrize("shape", CARRIER_SHAPES)
def test_no_sums_break_a_claim(shape):
    design, rng = designed_carrier(**CARRIER_SHAPES[shape])[1], np.random.default_rng(0)
    length, size = design.samples_per_result, (LANES, len(design.estimator.lags))
    radii = design.correlator.span(length)[1] * rng.choice([0, 0.002, 0.5, 1, 1], size)
    vectors = radii * np.exp(2j * np.pi * rng.integers(96, size=size) / 96)
    sums = np.stack([vectors.real, vectors.imag], axis=2).astype(np.int64)
    others = {"clipped": rng.choice([0, length >> design.clipped_shift], LANES)}
    others["rails"] = rng.integers(2, size=LANES)
    if design.network:
        others["total"] = rng.choice([0, *design.network.total_span(length)], LANES)
    run = interpret(
        write_program(design), np.column_stack([sums.reshape(LANES, -1), *others.values()])
    )
    words, flags = kernel_results(
        design.kernel(), design.estimator.measure(sums) | others, checked=True
    )
    assert np.array_equal(run.words[:, 0], words) and np.array_equal(run.flags[:, 0], flags)
