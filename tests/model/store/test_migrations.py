"""Directories that earlier releases built. They are never rebuilt: each must open as it is."""

import numpy as np
import pytest
from hertzforge.model.store.built import open_core
from hertzforge.verif.equality import check_in_volume
from hertzforge.verif.harness import compile_harness
from support import ROOT, cosines, results_of

STORED = sorted((ROOT / "tests" / "stored").glob("format*/*"))


@pytest.mark.parametrize("folder", STORED, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_stored_core_still_measures_and_equals_its_verilog(folder):
    core = open_core(folder)
    signal, length = core.spec.signal, core.design.samples_per_result
    hertz = signal.band[1] / 2 if signal.is_complex else np.mean(signal.band)
    wave = cosines(hertz / core.spec.input_rate, length)
    if signal.is_complex:
        wave = 0.1 * np.exp(2j * np.pi * hertz / signal.sample_rate * np.arange(length))
    results = results_of(core.spec, core.design, wave)
    assert results.flags.tolist() == [0]
    assert results.hertz(signal.sample_rate)[0] == pytest.approx(
        hertz, rel=1e-2 if signal.is_complex else 1e-3
    )
    with compile_harness(core.verilog, core.spec, core.design) as harness:
        check_in_volume(harness, core.design, 100)
