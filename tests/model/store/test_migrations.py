"""Directories that earlier releases built. They are never rebuilt: each must open as it is."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from amaranth.sim import Simulator
from hertzforge.hdl.component import BuiltComponent
from hertzforge.model.signals.carriers import Scene
from hertzforge.model.store.built import open_core
from hertzforge.scripts import build, synth
from hertzforge.verif.equality import check_in_volume, require_equal
from hertzforge.verif.harness import compile_harness
from hertzforge.verif.stimulus import mixed_samples, mixed_stimulus
from support import ROOT, cosines, results_of, simulated

STORED = sorted((ROOT / "tests" / "stored").glob("format*/*"))
EACH = pytest.mark.parametrize("folder", STORED, ids=lambda path: f"{path.parent.name}/{path.name}")


@EACH
def test_a_stored_core_still_measures_and_equals_its_verilog(folder):
    core = open_core(folder)
    signal, length = core.spec.signal, core.design.samples_per_result
    hertz = signal.band[1] / 2 if signal.is_complex else np.mean(signal.band)
    wave = cosines(hertz / core.spec.input_rate, length)
    if signal.is_complex:
        wave = 0.1 * np.exp(2j * np.pi * hertz / signal.sample_rate * np.arange(length))
    if core.design.method == "spectral":
        scene = replace(Scene.of(signal), band=(hertz / signal.sample_rate,) * 2, snr_db=(20, 20))
        wave = 0.1 * scene.draw(np.random.default_rng(0), 1, length).samples
    # A mixer is tuned by the result before.
    waves = (
        np.tile(wave, core.design.settling_results + 1)
        if core.manifest.datapath == "mixer"
        else wave
    )
    results = results_of(core.spec, core.design, waves)
    results = results._replace(words=results.words[-1:], flags=results.flags[-1:])
    assert results.flags.tolist() == [0]
    assert results.hertz(signal.sample_rate)[0] == pytest.approx(
        hertz, rel=1e-2 if signal.is_complex or core.spec.name == "paper" else 1e-3
    )
    with compile_harness(core.verilog, core.spec, core.design) as harness:
        check_in_volume(harness, core.design, min(100, 2_000_000 // length))


@EACH
def test_its_design_in_todays_hardware_gives_what_its_own_verilog_gives(folder):
    core = open_core(folder)
    words = mixed_stimulus(core.spec, core.design, np.random.default_rng(0), 30).words
    with (
        simulated(core.spec, core.design, core.manifest.datapath) as today,
        compile_harness(core.verilog, core.spec, core.design) as then,
    ):
        require_equal(today.trace(words, 30).results, then.trace(words, 30).results)


@pytest.mark.parametrize("name", ["format1/paper_fft", "format1/carrier", "format2/paper_phase"])
def test_amaranths_simulator_runs_its_own_verilog(name):
    dut = BuiltComponent(ROOT / "tests" / "stored" / name)
    words, expected = mixed_stimulus(dut.core.spec, dut.core.design, np.random.default_rng(0), 1)

    async def bench(ctx):
        ctx.set(dut.i.valid, 1)
        for word in words.tolist():
            ctx.set(dut.i.payload, word)
            await ctx.tick().until(dut.i.ready)
        ctx.set(dut.i.valid, 0)
        [result] = await ctx.tick().sample(dut.o.payload).until(dut.o.valid)
        given.append((result.word, result.flags))

    simulator, given = Simulator(dut), []
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    assert given == [(expected.words[0, 0], expected.flags[0])]


def test_a_directory_keeps_its_results_when_the_code_of_its_kernel_changes(example, monkeypatch):
    core = example("paper_phase")
    samples = mixed_samples(core.spec, np.random.default_rng(0), 20, 32, first=0).ravel()
    before = core.design.results(samples)
    monkeypatch.setattr(type(core.design), "write_kernel", lambda *_: pytest.fail("it was run"))
    again = open_core(core.folder)
    require_equal(again.design.results(samples), before)
    with simulated(again.spec, again.design, "streamed loop") as harness:
        require_equal(harness.results(samples), before)


@pytest.mark.parametrize(
    "folder", [path for path in STORED if path.name != "burst"], ids=lambda path: path.name
)
def test_its_resolved_spec_still_builds_with_no_idle_key(folder, tmp_path, caplog):
    stored, again = open_core(folder), build(folder / "resolved.toml", tmp_path)
    # A build records the drift that it allowed for.
    drift = {key: value for key, value in again.spec.signal if key == "drift_hz_per_s"}
    assert again.spec == stored.spec.changed(signal=stored.spec.signal.changed(**drift))
    assert again.manifest.rms_error_hz <= 1.1 * stored.manifest.rms_error_hz
    assert "has no effect" not in caplog.text


def test_synth_records_its_figures_in_a_directory_of_format_1_and_leaves_it_one(tmp_path):
    folder = shutil.copytree(ROOT / "tests" / "stored" / "format1" / "paper", tmp_path / "paper")
    used, core = synth(folder), open_core(folder)
    assert (core.manifest.format, core.manifest.resources["ice40up5k"].lut) == (1, used.lut)
    assert f"{used.lut} LUT4" in (folder / "datasheet.html").read_text("utf-8")
    assert (core.manifest.window_samples, core.manifest.delay_samples) == (11, 5)
