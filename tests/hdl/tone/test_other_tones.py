"""Each engine must place the tones beside the peak just where the model does."""

import numpy as np
import pytest
from c_model import check_c_model
from hertzforge.model.signals.converter import Converter
from hertzforge.verif.equality import require_equal
from shapes import PLACING
from support import designed, simulated, two_tones


@pytest.mark.parametrize(("datapath", "clocks"), [("sequencer", 9000), ("lanes", 12)])
@pytest.mark.parametrize("shape", PLACING)
def test_the_same_second_tones_are_flagged(shape, datapath, clocks):
    spec, design = designed(**PLACING[shape])
    spec = spec.with_input(clock_hz=clocks * spec.transfer_rate).with_core(dsp=clocks < 100)
    inputs = Converter(spec).convert(two_tones(spec, design, 150).ravel())
    expected = design.results(inputs)
    unplaced = design.without("other harmonic", "other harmonic over the noise").results(inputs)
    assert 0.1 < np.mean(expected.flags != unplaced.flags) < 0.6
    with simulated(spec, design, datapath) as harness:
        require_equal(harness.results(inputs), expected)


@pytest.mark.parametrize("shape", PLACING)
def test_the_c_model_flags_them_too(shape, tmp_path):
    def stimulus(spec, design, _, count):
        inputs = Converter(spec).convert(two_tones(spec, design, count).ravel())
        return design.input.words(inputs), design.results(inputs)

    check_c_model(*designed(**PLACING[shape]), tmp_path, 150, stimulus=stimulus)
