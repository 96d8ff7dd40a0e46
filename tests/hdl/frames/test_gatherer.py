"""Channels, overlapping windows and moving signals, on the Verilog and in C."""

import numpy as np
import pytest
from c_model import check_c_model
from hertzforge.hdl.sequencer.interpreter import interpret
from hertzforge.hdl.tone.area.program import write_program
from hertzforge.hdl.top.datapaths import datapaths_of
from hertzforge.hdl.top.verilog import to_verilog
from hertzforge.model.core.interface import InputLayout
from hertzforge.scripts import build, verify
from hertzforge.synth.resources import count_resources
from hertzforge.verif.equality import check_in_volume
from hertzforge.verif.stimulus import mixed_samples
from hertzforge.verif.timing import measure_timing
from shapes import MOVING_SHAPES
from support import PAPER, designed, designed_carrier, make_spec, simulated

SEQUENCER = "buffered sequencer"


def with_channels(spec, design, channels):
    spec = spec.with_input(channels=channels)
    return spec, design.changed(input=InputLayout.of(spec))


@pytest.mark.parametrize("shape", MOVING_SHAPES)
def test_each_shape_equals_its_model_in_verilog_and_in_c(shape, tmp_path):
    spec, design = designed(**MOVING_SHAPES[shape])
    with simulated(spec, design, SEQUENCER) as harness:
        flags = check_in_volume(harness, design, 21 * (design.settling_results + 1)).results.flags
    assert 0 < np.count_nonzero(flags & 255) < len(flags)
    assert set(flags >> 8) == set(range(spec.input.channels))
    check_c_model(spec, design, tmp_path, 60)


@pytest.mark.parametrize("shape", MOVING_SHAPES)
def test_no_input_breaks_a_claim_of_any_shape(shape):
    spec, design = designed(**MOVING_SHAPES[shape])
    design = design.without_overlap()
    inputs = mixed_samples(spec, np.random.default_rng(0), 280, design.samples_per_result, 0)
    inputs = inputs.reshape(-1, *design.input.shape)
    run = interpret(write_program(design), design.decimator.apply(inputs).reshape(280, -1))
    assert np.array_equal(run.words[:, 0], design.results(inputs, checked=True).words)


@pytest.mark.parametrize(("datapath", "channels"), [(SEQUENCER, 64), ("pipeline", 2)])
def test_the_papers_core_takes_channels_on_either_datapath(datapath, channels):
    spec, design = with_channels(*designed(core=PAPER), channels)
    with simulated(spec, design, datapath) as harness:
        check_in_volume(harness, design, 50)


def test_a_carrier_core_takes_channels():
    spec, design = with_channels(*designed_carrier(core={"method": "autocorr"}), 3)
    with simulated(spec, design, "correlator") as harness:
        check_in_volume(harness, design, 14)


def test_overlapping_windows_share_their_frames_work():
    spec, design = with_channels(*designed(**MOVING_SHAPES["channels that share their frames"]), 1)
    clocks = []
    for one in (design, design.without_overlap()):
        with simulated(spec, one, SEQUENCER) as harness:
            slack = datapaths_of(spec, one).slack(SEQUENCER)
            clocks.append(measure_timing(harness, one, slack).cycles_per_result)
    assert clocks[0] < 0.3 * clocks[1]


def test_eight_channels_take_little_more_logic_than_one():
    cores = (with_channels(*designed(**MOVING_SHAPES["ring-downs"]), n) for n in (1, 8))
    one, eight = (
        count_resources(to_verilog(*core, SEQUENCER), "core", "ice40up5k", route=False)
        for core in cores
    )
    assert eight.lut <= 1.5 * one.lut and (one.spram, eight.spram) == (0, 1)


def test_verify_covers_interleaving_with_the_bench_the_proofs_and_icarus(tmp_path):
    port = {"channels": 3, "packets": True}
    build(
        make_spec(input=port, core=PAPER),
        tmp_path,
    )
    done = verify(tmp_path, formal=True)
    assert len(done.proofs) == 3 and all(count % 3 == 0 for count in done.scenarios.values())
    assert verify(tmp_path, simulator="icarus").scenarios["the testbench, with no X"] > 4
