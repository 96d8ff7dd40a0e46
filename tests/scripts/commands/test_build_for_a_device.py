"""Cores that must keep up, and fit."""

import numpy as np
import pytest
from hertzforge.model.signals.bounds import cramer_rao
from hertzforge.model.store.built import open_core
from hertzforge.scripts import BadInput, CheckFailed, bitstream, build, run, synth
from hertzforge.verif.bench.runner import run_bench
from hertzforge.verif.harness import compile_harness
from scipy.optimize import minimize_scalar
from support import PAPER, hertzforge, make_spec, recording

TURNS, WINDOW = 11245, 1024


def test_a_radar_works_through_its_pauses_on_the_device_that_it_names(example):
    core = example("fmcw")
    stated, placed = core.manifest, core.manifest.resources["ice40up5k"]
    assert (stated.datapath, stated.smallest_device) == ("streamed loop", "ice40up5k")
    assert placed.placed_cells <= 2600 and placed.bram <= 20 and placed.fmax_mhz >= 30
    assert stated.rms_error_hz <= 1.25 * 2e6 * cramer_rao(10, 1024)
    # It is too slow for its samples alone.
    assert stated.cycles_in_a_packet <= 15 < stated.cycles_per_sample
    assert stated.cycles_per_result <= 30_000
    with compile_harness(core.verilog, core.spec, core.design) as harness:
        taken = harness.trace(harness.words(np.zeros(2 * 1023, int)), 2).input_clocks
    assert taken[-1] - taken[0] < len(taken) + 8


def test_sparse_packets_of_several_frames_wait_in_a_queue_for_a_sequencer(tmp_path):
    port = {"packets": True, "packets_per_second": 20, "clock_hz": 10e6}
    core = {"method": "fft", "frame": 16, "frames": 16}
    signal = {"sample_rate": 10e6, "band": [2e6, 3e6]}
    stated = build({"signal": signal, "input": port, "core": core}, tmp_path).manifest
    assert (stated.datapath, stated.cycles_in_a_packet) == ("buffered sequencer", 1)


def test_a_paced_core_with_no_clock_is_built_again_from_its_resolved_spec(tmp_path):
    signal = {"sample_rate": 200e3, "band": [20e3, 80e3], "snr_db": 20}
    first = build({"name": "a", "signal": signal, "core": {"frame": 128, "search": 32}}, tmp_path)
    assert first.manifest.datapath == "streamed loop"
    assert open_core(tmp_path).spec == first.spec
    assert build(tmp_path / "resolved.toml", tmp_path / "again").verilog == first.verilog


@pytest.fixture(scope="module")
def beam(tmp_path_factory):
    signal = {"sample_rate": TURNS, "band": [0.1 * TURNS, 0.4 * TURNS], "level_dbfs": [-20, -3]}
    sections = {"goal": {"results_per_second": TURNS / WINDOW}, "core": {"optimize": "speed"}}
    return build(
        {"signal": signal, "input": {"bits": 14}, **sections}, tmp_path_factory.mktemp("beam")
    )


def test_a_fit_takes_a_sample_on_every_clock_and_passes_the_bench(beam):
    stated = beam.manifest
    assert (stated.datapath, stated.cycles_per_sample) == ("lanes", 1)
    assert stated.cycles_per_result == stated.samples_per_result
    assert stated.rms_error_hz <= 1.1 * TURNS * cramer_rao(10, WINDOW)
    assert stated.estimates["ecp5-25k"].cells < 4000
    assert len(run_bench(beam)) == 5


def test_it_reads_a_real_beam_as_a_floating_point_fit_does(beam):
    turns = np.load(recording("several/lhc_turns.npy")).astype(float)
    model, rtl = (run(beam.folder, turns, rate=TURNS, engine=one) for one in ("model", "rtl"))
    assert np.array_equal(model.rows(), rtl.rows())
    length = beam.manifest.samples_per_result
    time = np.arange(length)

    def left(tune, window):
        waves = [np.cos(2 * np.pi * tune * time), np.sin(2 * np.pi * tune * time), time**0]
        return np.linalg.lstsq(np.transpose(waves), window)[1][0]

    driven = turns[: 6 * length].reshape(6, length)
    fits = [
        minimize_scalar(left, bounds=(0.2696, 0.2704), args=(w,), options={"xatol": 1e-10}).x
        for w in driven
    ]
    assert np.abs(rtl.frequency_hz[:6] / TURNS - fits).max() <= 1e-5
    assert not rtl.flags[:6].any()


def test_a_clock_that_the_device_cannot_reach_is_refused_and_fails_synth(tmp_path):
    spec = make_spec(core=PAPER, input={"clock_hz": 150e6})
    with pytest.raises(CheckFailed, match=r"ice40up5k.*reaches [\d.]+ MHz there, and needs 150"):
        build(
            spec.with_core(device="ice40up5k", optimize="area"), tmp_path / "named", suggest=False
        )
    assert not (tmp_path / "named").exists()
    core = build(spec, tmp_path / "core")
    assert core.manifest.smallest_device == "ecp5-25k"
    with pytest.raises(CheckFailed, match=r"misses input\.clock_hz on ice40up5k"):
        synth(core.folder)


def test_a_clock_beyond_a_device_with_no_router_is_refused_with_a_slower_one(tmp_path):
    spec = make_spec(
        core=PAPER | {"device": "xc7a35t", "optimize": "area"}, input={"clock_hz": 5e8}
    )
    with pytest.raises(CheckFailed, match="unlikely to pass 300 MHz") as refusal:
        build(spec, tmp_path, suggest=False)
    assert refusal.value.remedies == [{"input.clock_hz": 255e6}]


def test_a_clock_that_is_too_slow_is_told_the_slowest_that_would_do(tmp_path):
    """Two channels cannot have lanes at this clock, and a streamed loop needs far more."""
    port, core = {"channels": 2, "clock_hz": 400}, {"frame": 512, "frames": 1, "dsp": True}
    spec = make_spec({"band": [8, 40]}, input=port, core=core | {"method": "phase"})
    with pytest.raises(CheckFailed, match=r"needs [34] clocks a sample"):
        build(spec, tmp_path, suggest=False)


def test_build_prints_the_size_and_the_device(tmp_path):
    (tmp_path / "a.toml").write_text(
        '[signal]\nsample_rate = 100\nband = [20, 30]\n[core]\nmethod = "fft"\nframe = 16'
    )
    printed = hertzforge("build", tmp_path / "a.toml", "-o", tmp_path / "a").stdout
    assert "size on ice40up5k" in printed and " cells, " in printed
    assert "smallest device that holds it" in printed


def test_a_board_is_never_given_a_core_that_cannot_fit(tmp_path):
    signal = {"sample_rate": 12e6, "band": [1e6, 5e6]}
    slow = {"method": "fft", "frame": 64, "frames": 8, "optimize": "area"}
    core = build({"signal": signal, "core": slow}, tmp_path)
    with pytest.raises(CheckFailed, match="too much for ice40up5k"):
        bitstream(core.folder, "icebreaker")


@pytest.mark.parametrize(
    ("sections", "cause"),
    [
        ({"input": {"packets_per_second": 5}}, "needs input.packets = true"),
        ({"input": {"packets": True, "packets_per_second": 500}}, "above signal.sample_rate"),
        (
            {
                "input": {"packets": True, "packets_per_second": 1},
                "goal": {"results_per_second": 2},
            },
            "each packet gives one result",
        ),
        ({"core": {"device": "virtex"}}, "ice40up5k"),
        ({"core": {"frame": 32, "search": 256}}, "at most twice core.frame"),
    ],
)
def test_keys_that_cannot_work_are_named(tmp_path, sections, cause):
    with pytest.raises(BadInput, match=cause):
        build(
            {"signal": {"sample_rate": 100, "band": [20, 30]}, **sections}, tmp_path, suggest=False
        )
