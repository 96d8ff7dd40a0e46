"""One table for every kind of core: each check, a fault that it must catch alone, and its flag.

The model and the Verilog share their checks, so only this shows that each one does its work.
"""

import numpy as np
import pytest
from hertzforge.model.carrier.challenges import SOURCES
from hertzforge.model.carrier.faults import FAULTS, changed
from hertzforge.model.checks.flags import Flag
from hertzforge.model.signals.carriers import Scene, unit_power
from shapes import FIVE, GRID, IQ, MOVING_SHAPES, PHASE, PLACING
from support import DEFAULTS, PAPER, designed, designed_carrier, results_of

NONE, BAND, CLIP, COARSE = Flag.NO_SIGNAL, Flag.OUT_OF_BAND, Flag.CLIPPED, Flag.COARSE
FFT, MIDDLE = {"method": "fft", "frame": 64}, DEFAULTS | {"band": [15, 28]}
TONE_CORES = {
    "one frame": PLACING["real"],
    "through zero": {"signal": IQ | {"band": [-20, 20], "dc": 0.02}, "core": PHASE | {"frame": 48}},
    "one FFT": {"signal": MIDDLE, "core": FFT},
    "a few FFTs": {"signal": MIDDLE, "core": FFT | {"frames": 3}},
    "the paper's": {"core": PAPER},
    "many networks": {"signal": DEFAULTS, "core": PAPER | {"frames": 16}},
    "ring-downs": MOVING_SHAPES["ring-downs"],
    "class P": {
        "signal": GRID,
        "goal": {"standard": "pmu-p", "results_per_second": 50},
        "input": {"bits": 16},
    },
}


class Tones:
    """Rows of a tone in the band, each long enough for the core to settle."""

    def __init__(self, spec, design):
        self.rng, self.signal = np.random.default_rng(0), spec.signal
        self.window, repeats = design.samples_per_result, design.settling_results + 1
        self.rows = min(200, 2_000_000 // (self.window * repeats))
        self.time = np.arange(self.window * repeats) - self.window * (repeats - 1)
        self.low, self.high = spec.signal.relative_band
        self.frequency = self.column(max(self.low, 2 * design.blind), self.high)
        self.after = self.time >= self.column(0.3, 0.7) * self.window
        self.fall = np.exp(-np.maximum(self.time, 0) * spec.signal.relative_decays[0])

    def column(self, low, high):
        return self.rng.uniform(low, high, (self.rows, 1))

    def tone(self, frequency=None, turns=0):
        frequency = self.frequency if frequency is None else frequency
        return self.fall * np.exp(2j * np.pi * (frequency * self.time + turns + self.column(0, 1)))

    def noise(self):
        return self.rng.normal(0, 0.5**0.5, (self.rows, len(self.time), 2)) @ [1, 1j]

    def beyond(self, edge, side):
        return self.tone(edge + side * min(0.7 / self.window, 0.6 * (self.high - self.low)))

    def with_a_fundamental(self):
        lower = self.column(0.3, 0.48) * self.high
        return 0.3 * self.tone(lower) + 0.7 * self.tone(2 * lower)


def too_weak(s):
    return s.tone() * s.signal.amplitudes[0] / s.signal.amplitudes[1] / 3


def jumps(s):
    return s.tone(turns=s.column(0.1, 0.4) * s.after)


def changes_note(s):
    return np.where(s.after, s.tone(), s.tone(s.column(s.low, s.high)))


def sweeps(s):
    return s.tone(turns=s.column(1, 3) * (s.time / s.window) ** 2)


def stops(s):
    return s.tone() * ~s.after


TONE_CHECKS = {
    "too weak": (too_weak, NONE),
    "too strong": (lambda s: 3 * s.tone(), NONE),
    "clipping": (lambda s: 9 * s.tone() / s.fall, CLIP),
    "below the band": (lambda s: s.beyond(s.low, -1), BAND),
    "above the band": (lambda s: s.beyond(s.high, 1), BAND),
    "detuning": (lambda s: s.beyond(s.high, 1), BAND),
    "hidden by DC": (lambda s: s.tone(s.column(1.2, 1.6) / s.window), BAND),
    "residual": (Tones.noise, NONE),
    "deviation": (Tones.noise, NONE),
    "residual near zero": (lambda s: s.tone(0.042) + 0.5 * s.tone(s.high), NONE),
    "two tones": (lambda s: s.tone(0.8 * s.high) + 0.95 * s.tone(0.57 * s.high), NONE),
    "lower tone": (Tones.with_a_fundamental, NONE),
    "other harmonic": (Tones.with_a_fundamental, NONE),
    "block cusum": (lambda s: s.tone(turns=0.1 * np.sin(6 * np.pi * s.time / s.window)), NONE),
    "frame cusum": (jumps, NONE),
    "slip": (changes_note, NONE),
    "scatter": (changes_note, NONE),
    "spread": (changes_note, NONE),
    "disagreement": (lambda s: np.where(s.time < 0, s.tone(s.low), changes_note(s)), NONE),
    "block curvature": (sweeps, NONE),
    "frame curvature": (lambda s: s.tone(turns=s.column(3, 6) * (s.time / s.window) ** 2), NONE),
    "decay": (lambda s: s.tone() * (s.time < 0.05 * s.window), NONE),
    "turning": (jumps, NONE),
    "swelling": (stops, NONE),
    "search's signal": (Tones.noise, NONE),
    "search's band": (lambda s: s.tone(s.high + 0.005), BAND),
    "search's headroom": (lambda s: 9 * s.tone(), CLIP),
}


def kind_of(check):
    return check.name.removesuffix(" over the noise").rstrip(" 012")


@pytest.mark.parametrize("name", [*TONE_CORES, "a mixer"])
def test_each_check_of_a_tone_core_catches_its_fault_and_passes_a_good_tone(name, example):
    if name == "a mixer":
        spec, design = example("fast_adc").spec, example("fast_adc").design.without()
    else:
        spec, design = designed(**TONE_CORES[name])
    design, missed = design.without_overlap(), {}

    def flagged(check, fault, flag):
        s, (quiet, loud) = Tones(spec, design), spec.signal.amplitudes
        waves = max(quiet, loud / 2) * (
            fault(s) + s.noise() * 10 ** (-spec.signal.clear_snr_db / 20)
        )
        waves = waves if spec.signal.is_complex else waves.real
        flags = results_of(spec, design.changed(checks=(check,)), waves).flags
        return np.mean(flags.reshape(s.rows, -1)[:, -1] & flag != 0)

    for check in design.checks:
        fault, flag = TONE_CHECKS[kind_of(check)]
        shares = flagged(check, fault, flag), flagged(check, Tones.tone, flag)
        # One frame of a network reads no further than its band's edge. `detuning` sees beyond it.
        least = 0 if name == "the paper's" and check.name.endswith("the band") else 0.5
        if shares[0] < least or shares[1] > 0.02:
            missed[check.name] = shares
    assert not missed
    assert {kind_of(check) for check in design.checks} >= NEEDED[name] | EVERY_CORES


EVERY_CORES = {"too weak", "clipping", "below the band", "above the band"}
NEEDED = {
    "one frame": {"residual", "residual near zero", "other harmonic", "two tones", "block cusum"},
    "through zero": {"residual", "lower tone", "block cusum", "hidden by DC"},
    "one FFT": {"residual", "block cusum", "disagreement"},
    "a few FFTs": {"residual", "block cusum", "block curvature", "scatter", "slip", "spread"},
    "the paper's": {"deviation", "too strong", "detuning"},
    "many networks": {"deviation", "too strong", "frame cusum", "spread"},
    "ring-downs": {"residual", "lower tone", "block cusum", "decay"},
    "a mixer": {"frame cusum", "spread", "disagreement"}
    | {f"search's {each}" for each in ("signal", "band", "headroom")},
    "class P": {"deviation", "turning", "swelling"},
}


def scaled(gain, fault=None):
    return lambda *given: gain * (fault or changed())(*given).waves


def source(name):
    return lambda *given: unit_power(SOURCES[name](*given))


def hopping(rng, scene, count, length):
    """Each frame of 256 has a carrier of its own."""
    return scene.draw(rng, count * length // 256, 256).samples.reshape(count, -1)


CARRIER_CORES = {
    "lags": {"signal": {"snr_db": [0, 30]}, "core": {"method": "autocorr"}},
    "lines": {"signal": FIVE, "output": {"fields": ["uncertainty_hz", "snr_db"]}},
    "several frames": {
        "signal": {"modulations": ["bpsk"], "samples_per_symbol": 4, "snr_db": [10, 30]},
        "core": {"frame": 256, "frames": 4},
    },
}
BOTH = {
    "clipping": (scaled(30), CLIP),
    "below the band": (scaled(1, changed(band=(-0.3, -0.25))), BAND),
    "above the band": (scaled(1, changed(band=(0.25, 0.3))), BAND),
}
CARRIER_CHECKS = {
    "lags": BOTH
    | {"evidence": (source("white noise"), NONE), "a broken rail": (source("a dead rail"), NONE)},
    "lines": BOTH
    | {
        "too weak": (scaled(0.02), NONE),
        "white noise": (source("white noise"), NONE),
        "a dead rail": (source("a dead rail"), NONE),
        "a doubled rail": (source("a doubled rail"), NONE),
        "no symbols": (scaled(1, FAULTS["very slow 4FSK"]), COARSE),
        "lopsided tones": (scaled(1, FAULTS["lopsided FSK"]), COARSE),
        "blurred tones": (scaled(1, FAULTS["FM"]), COARSE),
        "one of many lines": (scaled(1, changed(modulations=("qpsk",), period=16)), COARSE),
    },
    "several frames": {"frames differ": (hopping, COARSE)},
}


@pytest.mark.parametrize(
    ("name", "check"),
    [(name, check) for name, checks in CARRIER_CHECKS.items() for check in checks],
)
def test_a_carriers_fault_is_missed_more_often_without_its_check(name, check):
    spec, design = designed_carrier(**CARRIER_CORES[name])
    (fault, flag), scene = CARRIER_CHECKS[name][check], Scene.of(spec.signal.narrowed(snr_db=20))
    waves = 0.1 * fault(np.random.default_rng(0), scene, 200, design.samples_per_result)
    caught, without = (
        np.mean(results_of(spec, one, waves).flags & flag != 0)
        for one in (design, design.without(check))
    )
    assert caught > 0.75 and without < caught - 0.04
