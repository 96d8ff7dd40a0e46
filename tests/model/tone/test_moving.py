"""Sweeps, ring-downs, I/Q and the fields, against signals and bounds that are written out here."""

import numpy as np
import pytest
from hertzforge.model.kinds import design_core
from hertzforge.model.signals.bounds import decay_loss
from hertzforge.model.signals.converter import Converter
from hertzforge.model.spec import asked_spec, parse_spec
from hertzforge.scripts import BadInput
from hypothesis import given
from hypothesis import strategies as st
from shapes import MOVING_SHAPES, READOUTS
from support import DEFAULTS, cosines, designed, make_spec, results_of

TRIALS = 400


def played(spec, design, snr_db=None, drift=0.0, time_constants=0.0, hertz=None, trials=TRIALS):
    """Each field's errors and the flags. The truth holds at the interface's instant."""
    rng, interface, rate = np.random.default_rng(1), design.interface, spec.signal.sample_rate
    repeats, oversampling = interface.settling_results + 1, spec.input.transfers_per_sample
    time = (
        (np.arange(repeats * interface.hop) - interface.instants(repeats - 1)) / oversampling / rate
    )
    true = {
        "frequency_hz": rng.uniform(*spec.signal.band, trials) if hertz is None else hertz,
        "amplitude": rng.uniform(0.2, 0.4, trials),
        "phase_rad": rng.uniform(-np.pi, np.pi, trials),
        "rate_hz_per_s": rng.uniform(-drift, drift, trials),
    }
    turns = np.outer(true["frequency_hz"], time) + np.outer(true["rate_hz_per_s"], time**2 / 2)
    waves = np.exp(
        2j * np.pi * turns + 1j * true["phase_rad"][:, None] - time_constants * time / np.ptp(time)
    )
    if snr_db is not None:
        waves += rng.normal(0, np.sqrt(0.5 / 10 ** (snr_db / 10)), (*waves.shape, 2)) @ [1, 1j]
    waves *= true["amplitude"][:, None]
    results = design.results(
        Converter(spec).convert((waves if spec.signal.is_complex else waves.real).ravel())
    )
    values = interface.values(results.words)[repeats - 1 :: repeats].T
    errors = {
        f.name: v - true.get(f.name, 0) for f, v in zip(interface.fields, values, strict=True)
    }
    if "phase_rad" in errors:
        errors["phase_rad"] = np.angle(np.exp(1j * errors["phase_rad"]))
    return errors, results.flags[repeats - 1 :: repeats] != 0


def exact_bounds(snr_db, count, time_constants=0.0, is_complex=False):
    """Of the frequency alone, and of the rate beside it, from Fisher's own sums."""
    time = np.arange(count) - (count - 1) / 2
    power = (
        10 ** (snr_db / 10)
        * (1 + is_complex)
        * np.exp(-2 * time_constants * np.arange(count) / count)
    )
    slopes = np.stack([np.ones(count), 2 * np.pi * time, np.pi * time**2])
    fisher = slopes * power @ slopes.T
    return np.sqrt(np.linalg.inv(fisher[:2, :2])[1, 1]), np.sqrt(np.linalg.inv(fisher)[2, 2])


def rms(values):
    return np.sqrt(np.mean(values**2))


@given(st.floats(0, 30))
def test_the_bound_of_a_ring_down_is_fishers(time_constants):
    ratio = exact_bounds(0, 5000, time_constants)[0] / exact_bounds(0, 5000)[0]
    assert decay_loss(np.array(time_constants)) == pytest.approx(ratio, rel=0.01)


def test_a_sweep_has_its_frequency_and_rate_near_their_bounds():
    signal = {"sample_rate": 8000, "band": [200, 2500], "snr_db": 20, "drift_hz_per_s": 150}
    spec, design = designed(DEFAULTS | signal, output=READOUTS, goal={"results_per_second": 10})
    errors, flagged = played(spec, design, 20, drift=150, trials=1000)
    frequency, rate = exact_bounds(20, 800)
    assert rms(errors["frequency_hz"]) < 1.2 * frequency * 8000
    assert rms(errors["rate_hz_per_s"]) < 1.2 * rate * 8000**2
    assert flagged.mean() <= 0.02
    # Far beyond the spec's drift, what is not flagged must still be right.
    errors, flagged = played(spec, design, 20, drift=3000)
    assert (
        flagged.mean() > 0.5
        and np.abs(errors["frequency_hz"][~flagged]).max() < 8 * frequency * 8000
    )


@pytest.mark.parametrize("time_constants", [0.25, 1, 4])
def test_a_ring_down_is_near_the_bound_for_its_own_envelope(time_constants):
    spec, design = designed(**MOVING_SHAPES["ring-downs"])
    errors, flagged = played(spec, design, 20, time_constants=time_constants, trials=1000)
    bound = exact_bounds(20, design.samples_per_result, time_constants)[0] * 100
    assert rms(errors["frequency_hz"]) < 1.25 * bound and flagged.mean() <= 0.02
    assert 0.8 < rms(errors["frequency_hz"] / errors["uncertainty_hz"]) < 1.25
    assert abs(errors["amplitude"].mean()) < 0.003 and abs(errors["phase_rad"].mean()) < 0.01


@pytest.mark.parametrize(
    ("signal", "lasting"), [({"decay_s": [1.2, 8]}, 0.25), ({"drift_hz_per_s": 0.8}, 0.52)]
)
def test_a_clean_tone_that_is_cut_short_is_flagged_though_the_spec_allows_much_noise(
    signal, lasting
):
    signal = DEFAULTS | {"band": [12, 35], "snr_db": [5, 30]} | signal
    spec, design = designed(signal, core={"method": "phase", "frame": 200})
    waves = cosines(np.linspace(0.13, 0.34, 100), 200, 0.3)
    assert not results_of(spec, design, waves).flags.any()
    assert results_of(spec, design, waves * (np.arange(200) < 200 * lasting)).flags.all()


@pytest.mark.parametrize(("snr_db", "reach"), [(0, 30), (25, 30), (25, 0.1), (10, 0)])
def test_iq_is_near_the_bound_on_both_sides_of_zero_and_at_it(snr_db, reach):
    signal = {"complex": True, "band": [-30, 30], "snr_db": [0, 25], "level_dbfs": [-30, -8]}
    spec, design = designed(signal, goal={"results_per_second": 100 / 512})
    errors, flagged = played(spec, design, snr_db, hertz=np.linspace(-reach, reach, TRIALS))
    assert rms(errors["frequency_hz"]) < 1.2 * 100 * exact_bounds(snr_db, 512, is_complex=True)[0]
    assert flagged.mean() <= 0.03


def test_with_dc_in_the_band_a_tone_near_zero_is_flagged_and_the_rest_are_read():
    spec, design = designed(**MOVING_SHAPES["I/Q beside DC"])
    hertz, width = np.linspace(-20, 20, TRIALS), 100 / design.samples_per_result
    errors, flagged = played(spec, design, 30, hertz=hertz)
    assert (
        flagged[np.abs(hertz) < 1.5 * width].all()
        and not flagged[np.abs(hertz) > 2.2 * width].any()
    )
    assert np.abs(errors["frequency_hz"][~flagged]).max() < 0.02 * width


CLEAN = {"snr_db": [40, 60], "level_dbfs": [-15, -6]}


@pytest.mark.parametrize(
    ("signal", "port", "core"),
    [
        ({}, {}, {"frame": 12, "hidden": [3, 2], "frames": 8}),
        ({"band": [15, 35]}, {}, {"method": "fft", "frame": 32}),
        ({"band": [47, 49]}, {}, {"method": "fft", "frame": 32, "frames": 3, "decimation": 6}),
        (
            {"band": [1, 2]},
            {"packets": True},
            {"method": "phase", "frame": 40, "frames": 2, "decimation": 9},
        ),
        (
            {"band": [-3, 2], "complex": True},
            {},
            {"method": "phase", "frame": 16, "frames": 7, "decimation": 5},
        ),
    ],
)
def test_every_method_gives_amplitude_phase_and_rate_at_its_instant(signal, port, core):
    samples = core["frame"] * core.get("frames", 1) * core.get("decimation", 1)
    drift = 0.5 * (100 / samples) ** 2
    signal = CLEAN | signal | {"drift_hz_per_s": drift}
    spec, design = designed(signal, input={"bits": 16} | port, output=READOUTS, core=core)
    errors, flagged = played(spec, design, drift=drift, trials=100)
    assert not flagged.any()
    assert np.abs(errors["amplitude"]).max() < 0.002 and np.abs(errors["phase_rad"]).max() < 0.01
    assert np.abs(errors["rate_hz_per_s"]).max() < 0.03 * drift


def test_a_field_that_is_not_asked_for_is_not_built():
    design = designed(**MOVING_SHAPES["ring-downs"])[1]
    nodes = [len(design.changed(fields=design.fields[:n]).kernel().graph().order) for n in range(4)]
    assert nodes == sorted(set(nodes))


def test_the_slight_drift_is_recorded_and_builds_the_same_core_again():
    spec, design = designed(DEFAULTS, core={"method": "phase", "frame": 24, "frames": 6})
    assert 0 < spec.signal.drift_hz_per_s < 0.01 and design_core(asked_spec(spec)) == (spec, design)


def test_a_window_may_overlap_the_last_and_is_no_longer_than_asked():
    signal = CLEAN | {"sample_rate": 6400, "band": [45, 55]}
    goal, core = {"results_per_second": 50, "window_s": 0.25}, {"method": "phase"}
    spec, design = designed(signal, goal=goal, core=core, input={"bits": 16})
    interface = design.interface
    assert interface.hop == 128 and 1450 < interface.window <= 1600
    errors, flagged = played(spec, design, 40, trials=50)
    assert (
        rms(errors["frequency_hz"]) < 1.5 * 6400 * exact_bounds(40, 1600)[0]
        and flagged.mean() < 0.05
    )
    flags = design.results(np.rint(9000 * np.cos(np.arange(3000) / 20)).astype(int)).flags
    reaches_before_reset = (np.arange(len(flags)) + 1) * 128 < interface.window
    assert np.array_equal(flags & 8 != 0, reaches_before_reset)


def test_dc_is_a_tone_in_a_band_through_zero_unless_it_is_stated():
    signal = {"complex": True, "sample_rate": 100, "band": [-5, 5]}
    assert parse_spec({"signal": signal}).signal.dc == 0
    assert parse_spec({"signal": signal | {"band": [1, 5]}}).signal.dc == 0.02
    assert parse_spec({"signal": signal | {"dc": 0.1}}).signal.dc == 0.1


@pytest.mark.parametrize(
    ("signal", "sections", "cause"),
    [
        ({"band": [-1, 1]}, {}, "set complex = true"),
        ({"decay_s": 1}, {"core": {"method": "fft"}}, "needs core.method = 'phase'"),
        ({"decay_s": 1}, {"core": {"frames": 2}}, "one frame"),
        ({"decay_s": [2, 1]}, {}, "the lower value comes first"),
        ({"drift_hz_per_s": -1}, {}, "drift_hz_per_s"),
        ({"complex": True}, {"input": {"format": "bitstream"}}, "must be 'pcm' for I/Q"),
        ({}, {"input": {"channels": 65}}, "less than or equal to 64"),
        ({}, {"input": {"channels": 2, "format": "ternary"}}, "needs format = 'pcm'"),
        ({}, {"output": READOUTS, "core": {"combine": "mean"}}, "needs combine = 'coherent'"),
        ({}, {"goal": {"results_per_second": 200, "window_s": 1}}, "leaves 0 samples"),
    ],
)
def test_what_cannot_be_built_is_refused_with_its_cause(signal, sections, cause):
    with pytest.raises(BadInput, match=cause):
        design_core(make_spec(signal, **sections))
