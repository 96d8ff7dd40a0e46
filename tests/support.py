"""What many tests need."""

import functools
import json
import math
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from hertzforge.hdl.verilog import to_verilog
from hertzforge.model.cores.methods import design_core
from hertzforge.model.signals.converter import Converter
from hertzforge.model.spec import parse_spec
from hertzforge.verif.harness import compile_harness

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"
PAPER_SIGNAL = {
    "sample_rate": 100,
    "band": [23, 25],
    "snr_db": [10, 30],
    "level_dbfs": -3,
    "dc": 0,
    "harmonics_dbc": -math.inf,
}


PAPER = {"method": "mlp", "frame": 11, "hidden": [3, 3]}
PAPER_AMPLITUDE = 10 ** (-3 / 20)
DEFAULTS = {"snr_db": [10, 40], "level_dbfs": [-30, -3], "dc": 0.02, "harmonics_dbc": -40}

CLEAR = {"snr_db": [10, 30]}
CARRIER_SHAPES = {
    "packets of three frames": {
        "signal": CLEAR | {"samples_per_symbol": [20, 40]},
        "input": {"packets": True, "bits": 17, "encoding": "offset"},
        "core": {"frame": 128, "frames": 3, "activation_bits": 6},
    },
    "no DC and few bits": {
        "signal": CLEAR | {"dc": 0, "level_dbfs": -9, "band": [-0.45, -0.1]},
        "input": {"bits": 5},
        "core": {"frame": 4096, "activation_bits": 3},
    },
    "a network on packets": {
        "signal": CLEAR,
        "input": {"packets": True, "bits": 8},
        "core": {"method": "resnet", "frame": 64, "frames": 2, "weight_bits": 6},
    },
}


def make_spec(signal=None, **sections):
    """The paper's signal, but for what is given."""
    return parse_spec({"signal": PAPER_SIGNAL | (signal or {}), **sections})


def carrier_spec(signal=None, **sections):
    defaults = {"kind": "cfo", "sample_rate": 1, "band": [-0.2, 0.2]}
    return parse_spec({"signal": defaults | (signal or {}), **sections})


def designed(signal=None, **sections):
    """The resolved spec and the Design for `make_spec`, made once in each worker."""
    return _designed(json.dumps([signal, sections], sort_keys=True))


@functools.cache
def _designed(arguments):
    signal, sections = json.loads(arguments)
    return design_core(make_spec(signal, **sections))


def recording(name):
    path = ROOT.parent / "shared" / "recordings" / name
    if not path.exists():
        pytest.skip("the real recordings are not beside this checkout")
    return path


def cosines(frequencies, length, amplitude=0.7, snr_db=None, seed=0):
    """One row for each frequency, in cycles per sample. Independent of the product's generator."""
    rng = np.random.default_rng(seed)
    frequencies = np.atleast_1d(frequencies)[:, None]
    phases = rng.uniform(0, 2 * np.pi, frequencies.shape)
    waves = amplitude * np.cos(2 * np.pi * frequencies * np.arange(length) + phases)
    if snr_db is not None:
        waves += rng.normal(0, amplitude / np.sqrt(2 * 10 ** (snr_db / 10)), waves.shape)
    return waves


def results_of(spec, design, waves):
    return design.results(Converter(spec).convert(np.ravel(waves)))


@contextmanager
def simulated(spec, design, datapath="sequencer"):
    verilog = to_verilog(spec, design, datapath)
    with compile_harness(verilog, spec, design.samples_per_result) as harness:
        yield harness


def hertzforge(*arguments, **options):
    command = [Path(sys.executable).with_name("hertzforge"), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **options)
