import numpy as np
import pytest
from hertzforge.model.arrays import rms
from hertzforge.model.fixed.kernel import Kernel
from hertzforge.model.fixed.numpy_backend import evaluate
from hertzforge.model.tone.fields.noise import LOG_BITS, logarithm
from hypothesis import given
from hypothesis import strategies as st
from shapes import ALL_FIELDS, VOICE
from support import DEFAULTS, cosines, designed, results_of

CORES = {
    "phase": (VOICE[0], {"method": "phase", "frame": 256}),
    "fft": (VOICE[0], {"method": "fft", "frame": 256}),
    "many networks": (DEFAULTS, {"frame": 11, "hidden": [3, 3], "frames": 32}),
}


@pytest.mark.parametrize("snr_db", [10, 25, 40])
@pytest.mark.parametrize("name", CORES)
def test_the_error_bar_and_the_snr_are_true(name, snr_db):
    signal, keys = CORES[name]
    spec, design = designed(signal, core=keys, output=ALL_FIELDS)
    truth = np.random.default_rng(0).uniform(*spec.signal.relative_band, 2000)
    results = results_of(spec, design, cosines(truth, design.samples_per_result, 0.3, snr_db))
    hertz, uncertainty, snr, flags = design.interface.values(results.words).T
    assert np.array_equal(flags, results.flags)
    ratios = ((hertz - truth * spec.signal.sample_rate) / uncertainty)[flags == 0]
    assert 0.75 <= rms(ratios) <= 1.3 and np.mean(np.abs(ratios) > 5) < 0.002
    assert abs(np.median(snr) - snr_db) < 1.5


@given(
    st.integers(1, 31).flatmap(lambda bits: st.tuples(st.just(bits), st.integers(0, 2**bits - 1)))
)
def test_the_logarithm(case):
    (bits, number), k = case, Kernel(1)
    [got] = evaluate(k, [logarithm(k.input("x", (0, 2**bits - 1)))], {"x": np.array([number])})
    assert abs(got.item() - 2**LOG_BITS * np.log2(number + 0.5)) <= 1.3
