"""Synchrophasor cores: the standard's tests, and that those tests can fail."""

import numpy as np
import pytest
from hertzforge.model.checks.check import at_least, check
from hertzforge.model.kinds import design_core
from hertzforge.model.spec import asked_spec
from hertzforge.model.tone.synchrophasor.conformance import conformance
from hertzforge.scripts import BadInput, CheckFailed
from hertzforge.synth.resources import count_resources
from shapes import GRID
from support import designed, limits_of, make_spec


def grid(standard, sample_rate=6400, nominal=50, per_second=None):
    signal = GRID | {"sample_rate": sample_rate, "band": [nominal - 1, nominal + 1]}
    goal = {"standard": standard, "results_per_second": per_second or nominal}
    return designed(signal, goal=goal, input={"bits": 16})


@pytest.mark.parametrize("standard", ["pmu-p", "pmu-m"])
@pytest.mark.parametrize("rates", [(6400, 50, 50), (7680, 60, 60), (4500, 50, 25), (4800, 60, 10)])
def test_every_limit_is_met_and_once_a_cycle_every_error_is_under_half(standard, rates):
    spec, design = grid(standard, *rates)
    margins = conformance(spec, design.interface, design.results)
    assert len(margins) >= 21 and max(m.used for m in margins) <= 1
    if rates[1] == rates[2]:
        assert max(m.used for m in margins if m.unit != "ms") < 0.5
    assert not (design.interface.instants(np.arange(3)) % design.samples_per_result).any()


@pytest.mark.parametrize("standard", ["pmu-p", "pmu-m"])
def test_a_cosine_that_peaks_at_reset_gives_synchrophasors(standard):
    _, design = grid(standard)
    interface, time = design.interface, np.arange(6400) / 6400
    results = design.results(
        np.rint(16384 * np.cos(2 * np.pi * (51.5 * time + 0.25 * time**2))).astype(int)
    )
    settled = results.flags == 0
    at = interface.instants(np.arange(50))[settled] / 6400
    hertz, amplitude, phase, rate = interface.values(results.words)[settled].T
    assert settled.sum() == 50 - interface.settling_results
    assert (
        np.abs(amplitude * np.exp(1j * phase - 2j * np.pi * (51.5 * at + 0.25 * at**2)) - 0.5).max()
        < 5e-4
    )
    assert np.abs(hertz - 51.5 - 0.5 * at).max() < 1e-3 and np.abs(rate - 0.5).max() < 0.03


def weakest(design):
    return limits_of(design)["too weak"][0]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda d: d.changed(amplitude_scale=1.02 * d.amplitude_scale), "total vector error"),
        (lambda d: d.changed(instant=d.instant - 1), "total vector error"),
        (lambda d: d.changed(nominal=round(1.0002 * d.nominal)), "frequency error"),
        (lambda d: d.with_checks(check("", at_least("length", 2 * weakest(d)))), "flags"),
    ],
)
def test_a_fault_is_a_miss(fault, cause):
    spec, design = grid("pmu-p")
    with pytest.raises(CheckFailed, match=f"class P is missed.*{cause}"):
        conformance(spec, fault(design).interface, fault(design).results)


def test_a_resolved_spec_gives_the_same_core():
    spec, design = grid("pmu-m")
    assert spec.signal.band == (45, 55) and design_core(asked_spec(spec)) == (spec, design)


@pytest.mark.parametrize(
    ("signal", "sections", "cause"),
    [
        ({"band": [395, 405], "sample_rate": 6400}, {}, "centred on 50 or 60"),
        ({"sample_rate": 6410}, {}, "a multiple of 50"),
        ({"sample_rate": 200}, {}, "4 samples a cycle"),
        ({}, {"input": {"packets": True}}, "input.packets cannot"),
        ({}, {"core": {"method": "mlp"}}, "core.method"),
        ({}, {"goal": {"standard": "pmu-p", "results_per_second": 30}}, "divides 50"),
    ],
)
def test_a_spec_that_the_standard_does_not_cover_is_refused(signal, sections, cause):
    with pytest.raises(BadInput, match=cause):
        design_core(make_spec(GRID | signal, **{"goal": {"standard": "pmu-p"}} | sections))


def test_three_phases_fit_a_up5k_and_the_datasheet_has_their_margins(example):
    core = example("pmu")
    used = count_resources(core.verilog, "pmu", "ice40up5k", route=False)
    assert used.lut <= 600 and not used.exhausted
    assert core.manifest.conformance[-1].quantity == "latency"
    assert "not an instrument's" in (core.folder / "datasheet.html").read_text()
