"""The phase method's form for a fast ADC."""

import numpy as np
import pytest
from c_model import check_c_model
from hertzforge.model.arrays import rms
from hertzforge.model.signals.bounds import cramer_rao
from hertzforge.scripts import run
from support import cosines, results_of

LENGTH = 100_000


@pytest.fixture
def core(example):
    return example("fast_adc")


def test_it_takes_a_sample_on_every_clock(core):
    manifest = core.manifest
    assert (manifest.datapath, manifest.cycles_per_sample) == ("mixer", 1)
    assert manifest.cycles_per_result == manifest.samples_per_result <= LENGTH


@pytest.mark.parametrize("snr_db", [10, 40])
def test_it_is_near_the_bound(core, snr_db):
    truth = np.linspace(0.01, 0.4, 60)
    waves = cosines(truth, 2 * core.design.samples_per_result, 0.05, snr_db) + 0.02
    results = results_of(core.spec, core.design, waves)
    assert rms(results.hertz(1)[1::2] - truth) < 1.5 * cramer_rao(snr_db, LENGTH)
    assert np.mean(results.flags[1::2] != 0) < 0.1
    hertz, uncertainty, _ = core.design.interface.values(results.words[1::2]).T
    assert 0.75 <= rms((hertz - truth * 100e6) / uncertainty) <= 1.3
    # Each of these was mixed down by the tone before.
    assert all(results.flags[::2] | (np.abs(results.hertz(1)[::2] - truth) < 1e-7))


def test_the_verilog_replays_a_recording_as_the_model_does(core, tmp_path):
    waves = cosines([0.123], 4 * LENGTH, 0.5, 20)[0]
    np.save(tmp_path / "tone.npy", waves)
    model, rtl = (
        run(core.folder, tmp_path / "tone.npy", rate=100e6, engine=engine, plot=tmp_path / "a.png")
        for engine in ("model", "rtl")
    )
    assert np.array_equal(model.rows(), rtl.rows())
    assert model.flags[0] and not model.flags[1:].any()
    assert all(np.abs(model.frequency_hz[1:] - 12.3e6) < 5 * model.uncertainty_hz[1:])


@pytest.mark.parametrize(("start", "flag"), [(0.01, 4), (0.7, 4), (0.95, 0)])
def test_clipping_is_flagged_wherever_it_is_in_a_result(core, start, flag):
    length = core.design.samples_per_result
    gain = np.where(np.arange(2 * length) % length > start * length, 5, 1)
    results = results_of(core.spec, core.design, gain * cosines(0.1234, 2 * length, 0.6, 30))
    assert results.flags[1] & 4 == flag


def test_the_c_model(core, tmp_path):
    check_c_model(core.spec, core.design, tmp_path, 30)
