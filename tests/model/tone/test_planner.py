import numpy as np
import pytest
from hertzforge.hdl.top.datapaths import size_of
from hertzforge.model.arrays import rms
from hertzforge.model.core.accuracy import measure
from hertzforge.model.kinds import design_core
from hertzforge.model.plan.cost import Size
from hertzforge.model.signals.bounds import cramer_rao
from hertzforge.model.spec import parse_spec
from support import DEFAULTS, cosines, designed, results_of


def planned(rate, band, **sections):
    return design_core(
        parse_spec({"signal": {"sample_rate": rate, "band": band}, **sections}), size_of
    )


@pytest.mark.parametrize(
    ("rate", "band", "per_second"),
    [
        (1e6, [249e3, 251e3], 1000),
        (48_000, [200, 6400], 20),
        (5000, [45, 55], 5),
        (8000, [3900, 3980], 4),
        (1000, [50, 450], 10),
    ],
    ids=["narrow", "five octaves", "near DC", "near Nyquist", "wide and short"],
)
def test_rate_band_and_results_a_second_are_enough(rate, band, per_second):
    spec, design = planned(rate, band, goal={"results_per_second": per_second})
    length, allowed = design.samples_per_result, rate / per_second
    assert length <= allowed
    frame_rate = rate / (spec.core.frame * spec.core.decimation)
    awkward = np.arange(0, rate / 2, frame_rate / 2)
    awkward = np.resize(awkward[(band[0] <= awkward) & (awkward <= band[1])], 40)
    hertz = np.concatenate([np.linspace(*band, 200), awkward[awkward > 0]])
    for level_dbfs in (-30, -3):
        waves = cosines(hertz / rate, 2 * length, 10 ** (level_dbfs / 20), 20) + 0.02
        results = results_of(spec, design, waves)
        assert rms(results.hertz(rate)[1::2] - hertz) <= 1.25 * cramer_rao(20, allowed) * rate
        assert np.mean(results.flags[1::2] != 0) <= 0.02


@pytest.mark.parametrize("core", [{}, {"frame": 32}, {"combine": "mean"}], ids=str)
def test_an_error_goal_alone_is_met_without_waste(core):
    spec, design = planned(
        1000, [100, 300], goal={"rms_error_hz": 0.02}, core=core | {"method": "fft"}
    )
    assert 0.005 < measure(spec, design, 10, samples=4_000_000).rms_error_hz <= 0.02


def test_a_frame_with_no_goal_is_one_frame():
    spec, design = planned(5000, [45, 55], core={"frame": 512})
    assert (spec.core.method, spec.core.frames, spec.core.decimation) == ("phase", 1, 1)
    assert design.samples_per_result == 512


def test_hum_as_strong_as_the_tone_is_neither_flagged_nor_heard():
    signal = {"sample_rate": 4000, "band": [200, 800], "interference_dbc": 0}
    spec, design = design_core(parse_spec({"signal": signal, "goal": {"results_per_second": 10}}))
    truth, length = np.linspace(200, 800, 400) / 4000, design.samples_per_result
    hum = cosines(np.full(400, 50 / 4000), length, 0.2, seed=1)
    results = results_of(spec, design, cosines(truth, length, 0.2, 20) + hum)
    assert np.mean(results.flags != 0) <= 0.02
    assert rms(results.hertz(1) - truth) <= 2 * cramer_rao(20, 400)


def test_a_clock_too_slow_for_a_sequencer_still_gets_the_fit():
    spec, design = planned(
        200e3, [20e3, 80e3], goal={"results_per_second": 200}, input={"clock_hz": 24e6}
    )
    assert design.fit and size_of(spec, design) == Size.STREAMED
    assert measure(spec, design, 10, samples=4_000_000).over_bound <= 1.1


def test_an_error_goal_for_iq_is_planned_with_its_own_bound():
    signal = {"sample_rate": 1000, "band": [100, 300], "dc": 0}
    real, iq = (
        design_core(parse_spec({"signal": signal | kind, "goal": {"rms_error_hz": 0.02}}))[1]
        for kind in ({}, {"complex": True})
    )
    assert iq.samples_per_result / real.samples_per_result == pytest.approx(2 ** (-1 / 3), rel=0.06)


def test_with_no_clock_a_slow_fit_is_chosen_over_a_poor_estimator():
    signal = {"sample_rate": 44_100, "band": [41, 1320], "harmonics_dbc": -12}
    spec, design = designed(DEFAULTS | signal)
    assert spec.core.method == "phase" and design.fit.harmonics


@pytest.mark.parametrize("other", [0, 0.3, 3.16])
def test_allowed_interference_need_not_be_there(other):
    signal = {"band": [15, 45], "complex": True, "interference_dbc": 10, "level_dbfs": [-30, -16]}
    spec, design = designed(
        DEFAULTS | signal, goal={"results_per_second": 1}, output={"fields": ["snr_db"]}
    )
    rng, time = np.random.default_rng(0), np.arange(600 * design.samples_per_result)
    noise = rng.normal(0, 0.05**0.5, (len(time), 2)) @ [1, 1j]
    waves = np.exp(2j * np.pi * 0.2937 * time) + other * np.exp(-2j * np.pi * 0.21 * time) + noise
    words, flags = results_of(spec, design, 0.08 * waves)
    assert np.mean(flags != 0) <= 0.025
    # What leaks from the other tone counts as noise.
    snr_db = np.median(design.interface.values(words)[:, 1])
    assert snr_db < 11 and (other > 1 or snr_db > 9)
