"""The Verilog of carrier cores against the golden model."""

import re

import numpy as np
import pytest
from hertzforge.hdl.carrier.spectral.program import verdict_programs
from hertzforge.hdl.sequencer.backend import program_for
from hertzforge.hdl.sequencer.interpreter import interpret
from hertzforge.hdl.top.datapaths import datapaths_of
from hertzforge.hdl.top.verilog import to_verilog
from hertzforge.model.carrier.spectral.pace import PROGRAM_CLOCKS
from hertzforge.model.errors import CheckFailed
from hertzforge.model.fixed.numpy_backend import kernel_results
from hertzforge.model.store.built import open_core
from hertzforge.scripts import build, synth, verify
from hertzforge.synth.resources import count_resources
from hertzforge.verif.bench.runner import run_bench
from hertzforge.verif.equality import check_in_volume
from hertzforge.verif.icarus import run_testbench
from hertzforge.verif.timing import measure_timing
from shapes import CARRIER_SHAPES, FIVE, SPECTRAL_SHAPES
from support import carrier_spec, designed_carrier, simulated


@pytest.mark.parametrize("shape", CARRIER_SHAPES | SPECTRAL_SHAPES)
def test_each_shape_equals_its_model(shape):
    spec, design = designed_carrier(**(CARRIER_SHAPES | SPECTRAL_SHAPES)[shape])
    [datapath] = datapaths_of(spec, design).candidates(may_pipeline=True)
    with simulated(spec, design, datapath) as harness:
        trace = check_in_volume(harness, design, 28 if design.method == "resnet" else 200)
    assert 0 < np.count_nonzero(trace.results.flags % 256) < len(trace.results.flags)


def test_the_lags_take_a_sample_every_clock_in_1000_luts(example):
    core = example("carrier_autocorr")
    used = synth(core.folder)
    assert (core.manifest.method, core.manifest.cycles_per_sample) == ("autocorr", 1)
    assert used.lut <= 1000 and used.dsp == 0 and " * " not in core.verilog
    assert len(run_bench(core)) == 5


def test_the_network_takes_under_a_million_clocks(example):
    assert example("carrier_resnet").manifest.cycles_per_result <= 1_000_000


def test_five_modulations_fit_1500_luts_of_a_up5k():
    signal = FIVE | {"sample_rate": 48_000, "band": [-9600, 9600]}
    verilog = to_verilog(*designed_carrier(signal, input={"clock_hz": 12e6}), "line search")
    used = count_resources(verilog, "core", "ice40up5k", route=False)
    assert used.lut <= 1500 and not used.exhausted and used.dsp == 0 and " * " not in verilog


def test_the_programs_leave_time_for_a_sample_every_clock():
    design = designed_carrier(FIVE, output={"fields": ["uncertainty_hz", "snr_db"]})[1]
    assert max(program.clocks for program in verdict_programs(design)) <= PROGRAM_CLOCKS
    for part, spans in (("result", design.word_spans), ("tuner", design.tuner.word_spans)):
        ends = np.array(list(spans.values()))
        words = np.random.default_rng(0).integers(ends[:, 0], ends[:, 1] + 1, (300, len(ends)))
        # A lag's two parts lie within a circle.
        words[:, [name[:3] in ("re_", "im_") for name in spans]] //= 2
        run = interpret(
            program_for(design.named_kernel(f"rolled {part}"), spans), np.tile(words, 2)
        )
        expected = kernel_results(
            design.named_kernel(part), dict(zip(spans, words.T, strict=True)), True
        )
        assert np.array_equal(run.words[:, 0], expected[0])
        assert part == "result" or run.clocks <= PROGRAM_CLOCKS


def test_five_modulations_take_a_sample_every_clock():
    spec, design = designed_carrier(FIVE, output={"fields": ["uncertainty_hz", "snr_db"]})
    with simulated(spec.with_core(optimize="speed"), design, "line search") as harness:
        assert measure_timing(harness, design, 1024).cycles_per_sample == 1
        check_in_volume(harness, design, 200)


def test_the_corrected_stream_passes_the_bench_the_proofs_and_its_testbench(tmp_path):
    signal = {"snr_db": [10, 30], "modulations": ["2fsk"]}
    port, core = {"packets": True, "bits": 6}, {"method": "autocorr", "frame": 64}
    build(carrier_spec(signal, input=port, output={"corrected": True}, core=core), tmp_path)
    assert len(verify(tmp_path, formal=True).proofs) == 5
    assert run_testbench(open_core(tmp_path)) > 4
    verilog = tmp_path / "core.v"
    broken = re.sub(r"(assign m_iq_axis_tlast = )", r"\1~", verilog.read_text())
    verilog.write_text(broken)
    with pytest.raises(CheckFailed, match="corrected sample 0 differs"):
        verify(tmp_path)


def test_the_stated_latency_is_the_longest_even_of_a_runs_last_result():
    signal = {"snr_db": [10, 30], "modulations": ["bpsk"], "samples_per_symbol": 8}
    spec, design = designed_carrier(signal, core={"method": "spectral", "frames": 32})
    with simulated(spec, design, "line search") as harness:
        stated = measure_timing(harness, design, 1024).latency_cycles
        trace = check_in_volume(harness, design, 9, ragged=False)
    latencies = trace.result_clocks - trace.input_clocks[32767::32768]
    assert latencies.max() == latencies[-1] == stated
