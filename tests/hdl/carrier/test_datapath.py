"""The Verilog of carrier cores against the golden model."""

import numpy as np
import pytest
from hertzforge.hdl.top.datapaths import datapaths_of
from hertzforge.scripts import synth
from hertzforge.verif.bench.runner import run_bench
from hertzforge.verif.equality import check_in_volume
from shapes import CARRIER_SHAPES
from support import designed_carrier, simulated


@pytest.mark.parametrize("shape", CARRIER_SHAPES)
def test_each_shape_equals_its_model(shape):
    spec, design = designed_carrier(**CARRIER_SHAPES[shape])
    [(datapath, _)] = datapaths_of(spec, design).candidates(may_pipeline=True)
    with simulated(spec, design, datapath) as harness:
        trace = check_in_volume(harness, design, 28 if design.network else 300)
    assert 0 < np.count_nonzero(trace.results.flags) < len(trace.results.flags)


def test_the_lags_take_a_sample_every_clock_in_1000_luts(example):
    core = example("carrier")
    used = synth(core.folder)
    assert (core.manifest.method, core.manifest.cycles_per_sample) == ("autocorr", 1)
    assert used.lut <= 1000 and used.dsp == 0 and " * " not in core.verilog
    assert len(run_bench(core)) == 5


def test_the_network_takes_under_a_million_clocks(example):
    assert example("carrier_resnet").manifest.cycles_per_result <= 1_000_000
