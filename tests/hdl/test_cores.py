"""The Verilog of many shapes of core against the golden model."""

import re
import subprocess

import numpy as np
import pytest
from hertzforge.model.cores.design import Design
from hertzforge.model.cores.fft_sizing import size_fft
from hertzforge.model.cores.mlp import Layer, Mlp
from hertzforge.model.training.quantise import tanh_table
from hertzforge.verif.equality import check_in_volume, require_equal
from hertzforge.verif.verilator import find_verilator
from support import make_spec, simulated

WIDE = {"band": [0.1, 49.9], "dc": 0.1}


@pytest.mark.parametrize(
    ("size", "signal", "port", "core"),
    [
        (8, WIDE, {}, {}),
        (8, WIDE, {"bits": 2}, {"window": "none", "interpolation": "quadratic"}),
        (
            16,
            {"band": [10, 30]},
            {"bits": 24, "encoding": "offset"},
            {"interpolation": "quadratic"},
        ),
        (32, WIDE, {"bits": 8}, {"interpolation": "peak"}),
        (64, {"band": [40, 49]}, {"encoding": "offset"}, {"window": "none"}),
        (1024, WIDE | {"snr_db": 90}, {"bits": 17}, {}),
    ],
)
def test_the_fft_equals_its_model(size, signal, port, core):
    spec = make_spec(signal, input=port, core=core)
    design = Design(estimator=size_fft(spec, size))
    with simulated(spec, design, buffered=size > 16) as harness:
        check_in_volume(harness, design, 50_000 // size)


@pytest.mark.parametrize(("seed", "shifts"), [(0, (14, 9, 6)), (1, (17, 3, -2)), (2, (0, 20, 9))])
def test_no_input_overflows_a_network_of_any_weights(seed, shifts):
    rng, sizes = np.random.default_rng(seed), (9, 5, 4, 1)
    layers = [
        Layer(
            weights=rng.integers(-128, 128, (units, inputs)).tolist(),
            bias=rng.integers(-50, 50, units).tolist(),
            shift=shift,
        )
        for inputs, units, shift in zip(sizes, sizes[1:], shifts, strict=False)
    ]
    mlp = Mlp(frame=9, result_bits=10, layers=layers, tanh=tanh_table(150, 5, 8))
    spec, design = make_spec(), Design(estimator=mlp)
    every_corner = np.where((np.arange(512)[:, None] >> np.arange(9)) & 1, 2047, -2048).ravel()
    with simulated(spec, design) as harness:
        require_equal(harness.results(every_corner), design.results(every_corner))
        check_in_volume(harness, design, 5000)


@pytest.mark.parametrize("name", ["paper", "paper_fft", "mains_fft"])
def test_the_verilog_is_one_clean_module_with_no_multiplier(example, name):
    core = example(name)
    code = re.sub(r"//.*|/\*.*?\*/|\(\*.*?\*\)", "", core.verilog())
    assert re.findall(r"\bmodule\s+(\w+)", code) == [name]
    assert not re.search(r"[*/%]|readmem|`include", code)
    lint = [
        find_verilator().program,
        "--lint-only",
        "-Wall",
        "--language",
        "1364-2005",
        f"{name}.v",
    ]
    done = subprocess.run(lint, cwd=core.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
