"""The Verilog of many shapes of core against the golden model."""

import itertools
import re
import subprocess

import numpy as np
import pytest
from hertzforge.hdl.top.verilog import to_verilog, with_header
from hertzforge.model.tone.mlp.estimator import Layer
from hertzforge.model.tone.mlp.training.quantise import tanh_table
from hertzforge.verif.equality import check_in_volume, require_equal
from hertzforge.verif.verilator import find_verilator
from shapes import ALL_FIELDS, FFT_SHAPES, SEQUENCER_SHAPES, SHAPES
from support import PAPER, designed, simulated, without_residuals

DATAPATHS = ["sequencer", "pipeline"]
# A sequencer takes hundreds of clocks for each. test_program.py gives its programs many more.
SAMPLES = {"sequencer": 10_000, "pipeline": 50_000}
# A pipeline with a fit takes most of a minute to compile, so only these keep their guard's.
PIPELINED_WITH_A_FIT = {"ramps"}


def without_the_fit(design):
    if design.instruments.fit is None:
        return design
    return without_residuals(design).changed(instruments=design.instruments.changed(fit=None))


@pytest.mark.parametrize(("size", "signal", "port", "core"), FFT_SHAPES)
@pytest.mark.parametrize("datapath", DATAPATHS)
def test_the_fft_equals_its_model(datapath, size, signal, port, core):
    if datapath == "pipeline":  # A longer one takes a minute to compile.
        size = min(size, 256)
    spec, design = designed(signal, input=port, core=core | {"method": "fft", "frame": size})
    if datapath == "pipeline":
        design = without_the_fit(design)
    with simulated(spec, design, datapath) as harness:
        check_in_volume(harness, design, max(SAMPLES[datapath] // size, 14))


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
        assert len(set(check_in_volume(harness, design, 200).results.words[:, 0])) == 1


@pytest.mark.parametrize(
    ("datapath", "shape"),
    [*itertools.product(DATAPATHS, SHAPES), *itertools.product(DATAPATHS[:1], SEQUENCER_SHAPES)],
)
def test_each_shape_of_core_equals_its_model(datapath, shape):
    signal, port, core = (SHAPES | SEQUENCER_SHAPES)[shape]
    spec, design = designed(signal, input=port, core=core)
    if datapath == "pipeline" and shape not in PIPELINED_WITH_A_FIT:
        design = without_the_fit(design)
    with simulated(spec, design, datapath) as harness:
        inputs = SAMPLES[datapath] * design.decimator.ratio // design.effort
        results = max(inputs // design.samples_per_result, 14)
        trace = check_in_volume(harness, design, results)
    assert 0 < np.count_nonzero(trace.results.flags) < results


@pytest.mark.parametrize("datapath", DATAPATHS)
def test_the_fields_equal_their_model(datapath):
    spec, design = designed(core={"method": "phase", "frame": 16}, output=ALL_FIELDS)
    with simulated(spec, design, datapath) as harness:
        words = check_in_volume(harness, design, 500).results.words
    assert all(len(set(column)) > 3 for column in words.T)


@pytest.mark.parametrize("name", ["paper", "paper_fft", "mains", "sigma_delta"])
@pytest.mark.parametrize("datapath", DATAPATHS)
def test_the_verilog_is_one_clean_module_with_no_multiplier(example, tmp_path, name, datapath):
    core = example(name)
    module = to_verilog(core.spec, core.design, datapath)
    verilog = with_header(module, core.spec, core.design, core.manifest)
    assert not re.search(r"\$signal|\$like", verilog)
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
