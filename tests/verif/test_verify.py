import json
import re

import numpy as np
import pytest
from hertzforge.model.arrays import rms
from hertzforge.model.signals.bounds import cramer_rao
from hertzforge.model.signals.converter import digitise
from hertzforge.model.store.built import open_core
from hertzforge.scripts import CheckFailed, build, verify
from hertzforge.verif.bench.runner import run_bench
from hertzforge.verif.harness import compile_harness
from support import DEFAULTS, PAPER, cosines, hertzforge, make_spec, mutate


@pytest.mark.parametrize("name", ["paper_fft", "sigma_delta"])
def test_the_examples_pass_every_scenario(example, name):
    verification = verify(example(name).folder)
    assert verification.samples >= 1_000_000
    assert len(verification.scenarios) == 6
    assert min(verification.scenarios.values()) >= 2


@pytest.mark.parametrize("optimize", ["area", "speed"])
def test_packets_of_any_length_pass_the_bench(tmp_path, optimize):
    core = build(make_spec(input={"packets": True}, core=PAPER | {"optimize": optimize}), tmp_path)
    assert len(run_bench(core)) == 5


@pytest.mark.parametrize("period", [1, 7])
def test_the_comparator_loop_closes_and_says_when_results_are_lost(tmp_path, period):
    port = {"format": "comparator", "clock_hz": 6400 * period}
    core = build(
        make_spec({"level_dbfs": -6}, input=port, core={"frame": 16, "hidden": [3, 3]}), tmp_path
    )
    assert core.manifest.cycles_per_sample == period
    assert "R = 10 kohm, C = 560 nF" in (tmp_path / "circuit.txt").read_text()
    assert len(run_bench(core)) == 2

    path = tmp_path / "core.v"
    path.write_text(re.sub(r"assign feedback = (.*);", r"assign feedback = ~\1;", path.read_text()))
    with pytest.raises(CheckFailed, match=r"Hz off|does not track"):
        run_bench(open_core(tmp_path))


@pytest.mark.parametrize(
    "sections",
    [
        {"core": PAPER | {"optimize": "speed"}},
        {"signal": DEFAULTS, "core": PAPER | {"optimize": "speed", "frames": 8, "dsp": True}},
        {"core": {"method": "fft", "frame": 16}, "input": {"clock_hz": 100}},
        {
            "signal": {"level_dbfs": -6},
            "core": PAPER | {"optimize": "speed"},
            "input": {"format": "ternary", "oversampling": 8},
        },
    ],
    ids=["speed", "gain control, frames and DSP", "a clock at the sample rate", "a fast stream"],
)
def test_a_pipeline_takes_a_sample_on_every_clock_and_passes_the_bench(tmp_path, sections):
    core = build(make_spec(**sections), tmp_path)
    stated = core.manifest
    assert (stated.datapath, core.spec.core.optimize) == ("pipeline", "speed")
    assert (stated.cycles_per_sample, stated.cycles_per_result) == (1, stated.samples_per_result)
    assert (" * " in core.verilog) == core.spec.core.dsp
    assert len(run_bench(core)) == 5


def test_a_clock_that_a_short_program_misses_brings_a_streamed_loop(example, tmp_path):
    short = example("paper_phase")
    clock_hz = 100 * (short.manifest.cycles_per_sample - 20)
    core = build(short.spec.with_input(clock_hz=clock_hz), tmp_path)
    assert (short.manifest.datapath, core.manifest.datapath) == ("sequencer", "streamed loop")
    assert core.design.changed(input=short.design.input) == short.design
    assert len(run_bench(core)) == 5


@pytest.mark.parametrize(
    ("name", "snr_db", "max_hz"),
    [
        ("paper", 10, 110 * cramer_rao(10, 11)),
        ("paper", 20, 110 * cramer_rao(20, 11)),
        ("paper", 30, 150 * cramer_rao(30, 11)),
        ("paper_fft", 20, 0.19),
    ],
)
def test_the_verilog_meets_its_error(example, name, snr_db, max_hz):
    core = example(name)
    length = core.design.samples_per_result
    frequencies = np.random.default_rng(3).uniform(0.23, 0.25, 10_000)
    samples = digitise(cosines(frequencies, length, 10 ** (-3 / 20), snr_db), 12)
    with compile_harness(core.verilog, core.spec, core.design) as harness:
        assert rms(harness.results(samples.ravel()).hertz(100) - 100 * frequencies) <= max_hz


def test_a_changed_weight_exits_1_and_shows_the_first_difference(paper_copy):
    listed = (paper_copy / "paper_program.txt").read_text().partition("-- first layer")[2]
    place, word = re.search(r"\d+ +(\d+) +(\w+) +1  A = A \+ M\[\d\]", listed).groups()
    mutate(paper_copy, rf"(steps\[{place}\] = 8'h)0?{word};", rf"\g<1>{int(word, 16) ^ 1:x};")
    done = hertzforge("verify", paper_copy)
    assert done.returncode == 1
    assert re.search(
        r"result \d+ differs: the Verilog gave 0x\w{8}.*the model 0x\w{8}", done.stderr
    )


def test_a_core_that_never_answers_fails_rather_than_hangs(paper_copy):
    mutate(paper_copy, r"assign m_axis_tvalid = .*;", "assign m_axis_tvalid = 0;")
    with pytest.raises(CheckFailed, match="gave 0 results"):
        verify(paper_copy)


@pytest.mark.parametrize(
    ("pattern", "replacement", "cause"),
    [
        (r"assign m_axis_tlast = .*;", "assign m_axis_tlast = 0;", "tlast is low"),
        (r"(assign .*)m_axis_tready", r"\g<1>1'b1", "withdrawn|results"),
        (r"(assign .*)s_axis_tvalid", r"\g<1>1'b1", "differs|results|stalled"),
        (r"(assign s_axis_tready = .*)aresetn", r"\g<1>1'b1", "high in reset"),
        (r"= aresetn \?", "= 1'b1 ?", "differs|results|stalled"),
    ],
)
def test_faults_of_protocol_fail_the_bench(paper_copy, pattern, replacement, cause):
    mutate(paper_copy, pattern, replacement)
    with pytest.raises(CheckFailed, match=cause):
        run_bench(open_core(paper_copy))


@pytest.mark.parametrize(
    ("key", "scale", "cause"),
    [
        ("latency_cycles", 0.99, "latency was"),
        ("cycles_per_result", 1.01, "clocks apart"),
        ("cycles_per_sample", 0.3, "was stalled"),
    ],
)
def test_the_bench_holds_core_json_to_the_truth(paper_copy, key, scale, cause):
    stated = json.loads((paper_copy / "core.json").read_text())
    (paper_copy / "core.json").write_text(json.dumps(stated | {key: int(stated[key] * scale)}))
    with pytest.raises(CheckFailed, match=cause):
        run_bench(open_core(paper_copy))
