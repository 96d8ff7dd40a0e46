"""The Verilog of many shapes of core against the golden model."""

import re
import subprocess

import numpy as np
import pytest
from hertzforge.hdl.verilog import to_verilog
from hertzforge.model.cores.mlp import Layer
from hertzforge.model.training.quantise import tanh_table
from hertzforge.verif.equality import check_in_volume, require_equal
from hertzforge.verif.verilator import find_verilator
from support import DEFAULTS, PAPER, designed, simulated

DATAPATHS = ["buffered sequencer", "pipeline"]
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
@pytest.mark.parametrize("datapath", DATAPATHS)
def test_the_fft_equals_its_model(datapath, size, signal, port, core):
    spec, design = designed(signal, input=port, core=core | {"method": "fft", "frame": size})
    with simulated(spec, design, datapath) as harness:
        check_in_volume(harness, design, 50_000 // size)


@pytest.mark.parametrize(("seed", "shifts"), [(0, (10, 9, 6)), (1, (13, 3, -2)), (2, (0, 20, 9))])
@pytest.mark.parametrize("datapath", DATAPATHS)
def test_no_input_overflows_a_network_of_any_weights(datapath, seed, shifts):
    rng, sizes = np.random.default_rng(seed), (11, 5, 4, 1)
    layers = [
        Layer(
            weights=rng.integers(-128, 128, (units, inputs)).tolist(),
            bias=rng.integers(-50, 50, units).tolist(),
            shift=shift,
        )
        for inputs, units, shift in zip(sizes, sizes[1:], shifts, strict=False)
    ]
    spec, design = designed(core=PAPER)
    mlp = design.estimator.model_copy(update={"layers": layers, "tanh": tanh_table(150, 5, 8)})
    design = design.model_copy(update={"estimator": mlp})
    every_corner = np.where((np.arange(2048)[:, None] >> np.arange(11)) & 1, 2047, -2048).ravel()
    with simulated(spec, design, datapath) as harness:
        require_equal(harness.results(every_corner), design.results(every_corner))
        check_in_volume(harness, design, 5000)


@pytest.mark.parametrize("dead", [0, 1, 2])
@pytest.mark.parametrize("datapath", DATAPATHS)
def test_a_layer_whose_weights_are_all_zero_is_no_special_case(datapath, dead):
    spec, design = designed(core=PAPER)
    layers = list(design.estimator.layers)
    layers[dead] = layers[dead].model_copy(
        update={"weights": (0 * np.array(layers[dead].weights)).tolist()}
    )
    design = design.model_copy(
        update={"estimator": design.estimator.model_copy(update={"layers": layers})}
    )
    with simulated(spec, design, datapath) as harness:
        assert len(set(check_in_volume(harness, design, 200).results.words)) == 1


FFT = {"method": "fft", "frame": 16}
SMALL = {"frame": 12, "hidden": [3, 2]}
LOW = DEFAULTS | {"band": [1, 1.5]}
QUIET = DEFAULTS | {"level_dbfs": [-30, -6]}
SHAPES = {
    "gain control": (DEFAULTS, {}, SMALL),
    "mean taken off": (DEFAULTS | {"dc": 0.3}, {}, SMALL | {"weights": "binary"}),
    "several probes": (DEFAULTS | {"band": [15, 30]}, {"bits": 16}, SMALL | {"frames": 3}),
    "mean of frames": ({}, {}, SMALL | {"frames": 5, "combine": "mean"}),
    "two frames": ({}, {}, FFT | {"frames": 2, "window": "none"}),
    "many frames": ({"snr_db": 80}, {"bits": 24}, FFT | {"frames": 300}),
    "long frames": (DEFAULTS | {"dc": 0.3}, {}, {"method": "fft", "frame": 128, "frames": 3}),
    "decimated": (LOW, {}, FFT | {"decimation": 13, "frames": 4}),
    "mirrored": (DEFAULTS | {"band": [48, 49]}, {}, FFT | {"decimation": 10}),
    "packets": (DEFAULTS, {"packets": True}, FFT),
    "decimated packets": (LOW, {"packets": True}, FFT | {"decimation": 12, "frames": 3}),
    "stream into the FFT": ({}, {"format": "bitstream", "oversampling": 50}, FFT),
    "ternary into the FFT": ({}, {"format": "ternary", "oversampling": 256}, FFT),
    "more units than clocks": (DEFAULTS, {}, {"frame": 5, "hidden": [7, 6]}),
    "ramps": (QUIET, {"format": "bitstream", "oversampling": 24}, SMALL | {"frames": 3}),
    "ramps on ternary": (QUIET, {"format": "ternary"}, SMALL | {"weights": "ternary"}),
    "counters": ({}, {"format": "ternary", "oversampling": 8}, SMALL | {"weights": "binary"}),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("datapath", DATAPATHS)
def test_each_shape_of_core_equals_its_model(datapath, shape):
    signal, port, core = SHAPES[shape]
    spec, design = designed(signal, input=port, core=core)
    with simulated(spec, design, datapath) as harness:
        results = max(40_000 * design.front.ratio // design.samples_per_result, 14)
        trace = check_in_volume(harness, design, results)
    assert 0 < np.count_nonzero(trace.results.flags) < results


@pytest.mark.parametrize("name", ["paper", "paper_fft", "mains", "sigma_delta", "comparator"])
@pytest.mark.parametrize("datapath", DATAPATHS)
def test_the_verilog_is_one_clean_module_with_no_multiplier(example, tmp_path, name, datapath):
    core = example(name)
    verilog = to_verilog(core.spec, core.design, datapath)
    (tmp_path / f"{name}.v").write_text(verilog)
    code = re.sub(r"//.*|/\*.*?\*/|\(\*.*?\*\)", "", verilog)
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
    done = subprocess.run(lint, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
