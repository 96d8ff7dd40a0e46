"""Stream cores, on streams from a modulator that is not the product's."""

import numpy as np
import pytest
from hertzforge.model.arrays import rms
from hertzforge.model.signals.bounds import cramer_rao
from scipy import signal
from support import cosines, designed

CORE = {"method": "mlp", "frame": 16, "hidden": [3, 3]}


def foreign_streams(frequencies, amplitude, order, snr_db=20):
    """A textbook modulator of two delaying integrators, or one, in floating point."""
    low_rate = cosines(frequencies, 48, amplitude, snr_db)
    waves = signal.resample_poly(low_rate, 64, 1, axis=1)[:, 12 * 64 : 32 * 64]
    first, second, bits = np.zeros(len(waves)), np.zeros(len(waves)), np.empty(waves.shape, int)
    for n, level in enumerate(waves.T):
        bits[:, n] = np.where((second if order == 2 else first) >= 0, 1, -1)
        first, second = first + level - bits[:, n], second + first - 2 * bits[:, n]
    return bits[:, -1024:]


@pytest.mark.parametrize(
    ("weights", "level_dbfs", "order", "target"),
    [
        ("multibit", -6, 2, 1.3),
        ("multibit", -6, 1, 1.3),
        ("ternary", -6, 2, 1.6),
        ("multibit", -24, 2, 1.3),
    ],
)
def test_error_over_the_bound_for_16_pcm_samples(weights, level_dbfs, order, target):
    signal = {"level_dbfs": level_dbfs}
    _, design = designed(signal, input={"format": "bitstream"}, core=CORE | {"weights": weights})
    frequencies = np.random.default_rng(1).uniform(0.23, 0.25, 6000)
    results = design.results(foreign_streams(frequencies, 10 ** (level_dbfs / 20), order).ravel())
    assert rms(results.hertz(1) - frequencies) <= target * cramer_rao(20, 16)
    assert np.mean(results.flags != 0) < 0.02


@pytest.mark.parametrize("core", [CORE, {"method": "fft", "frame": 16}], ids=["mlp", "fft"])
@pytest.mark.parametrize("fault", ["high", "low", "idle", "overload"])
def test_a_faulty_stream_is_flagged_and_forgotten_within_two_results(core, fault):
    _, design = designed({"level_dbfs": -6}, input={"format": "bitstream"}, core=core)
    overload = foreign_streams([0.24], 3, 2)[0]
    faulty = {"high": [1], "low": [-1], "idle": [1, -1], "overload": overload}[fault]
    good = foreign_streams([0.24], 0.5, 2, snr_db=None)[0]
    stream = np.concatenate([np.resize(faulty, 3 * 1024), good, good])
    results = design.results(stream)
    assert all(results.flags[:3] & 7)
    assert results.words[4] == design.results(np.tile(good, 2)).words[1]
    assert results.hertz(100)[3] == pytest.approx(24, abs=0.3)
