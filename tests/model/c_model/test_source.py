"""The C model of many shapes of core against the golden model."""

import pytest
from c_model import check_c_model
from shapes import CARRIER_SHAPES, FFT_SHAPES, SEQUENCER_SHAPES, SHAPES, SPECTRAL_SHAPES
from support import designed, designed_carrier


@pytest.mark.parametrize(("size", "signal", "port", "core"), FFT_SHAPES)
def test_each_fft(tmp_path, size, signal, port, core):
    spec, design = designed(signal, input=port, core=core | {"method": "fft", "frame": size})
    check_c_model(spec, design, tmp_path, 100_000 // size)


@pytest.mark.parametrize("shape", SHAPES | SEQUENCER_SHAPES)
def test_each_tone_core(tmp_path, shape):
    signal, port, core = (SHAPES | SEQUENCER_SHAPES)[shape]
    spec, design = designed(signal, input=port, core=core)
    check_c_model(spec, design, tmp_path, 500_000 // design.samples_per_result)


@pytest.mark.parametrize("shape", CARRIER_SHAPES | SPECTRAL_SHAPES)
def test_each_carrier_core(tmp_path, shape):
    check_c_model(*designed_carrier(**(CARRIER_SHAPES | SPECTRAL_SHAPES)[shape]), tmp_path, 200)
