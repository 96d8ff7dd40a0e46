"""An unflagged result is right. The signals here owe nothing to the product's own generator."""

import numpy as np
import pytest
from hertzforge.model.arrays import rms
from shapes import VOICE
from support import DEFAULTS, cosines, designed, results_of

TRIALS = 2500
WIDE = VOICE[0]
CORES = {
    "phase": (WIDE, VOICE[2]),
    "phase, many frames": (DEFAULTS, {"method": "phase", "frame": 24, "frames": 12}),
    "one FFT": (WIDE, {"method": "fft", "frame": 128}),
    "two FFTs": (WIDE, {"method": "fft", "frame": 64, "frames": 2}),
    "many networks": (DEFAULTS, {"frame": 11, "hidden": [3, 3], "frames": 16}),
}


class Scene:
    def __init__(self, name):
        signal, keys = CORES[name]
        self.core = spec, design = designed(signal, core=keys)
        self.rng, self.time = np.random.default_rng(7), np.arange(design.samples_per_result)
        self.frequency = self.column(*spec.signal.relative_band)
        self.moment = self.column(0, len(self.time))
        self.after = self.time >= self.moment
        self.turns = self.frequency * self.time + self.column(0, 1)
        steady = cosines(self.frequency[:, 0], len(self.time), 0.1, 10)
        self.stated = rms(results_of(*self.core, steady).hertz(1) - self.frequency[:, 0])

    def column(self, low, high):
        return self.rng.uniform(low, high, (TRIALS, 1))

    def results(self, waves, snr_db=20):
        noise = self.rng.normal(0, (2 * 10 ** (snr_db / 10)) ** -0.5, waves.shape)
        return results_of(*self.core, (waves + noise) * 10 ** self.column(-1.4, -0.6))

    def wrong(self, waves, *others):
        results = self.results(waves)
        misses = np.abs(results.hertz(1)[:, None] - np.hstack([self.frequency, *others]))
        return np.mean((results.flags == 0) & (misses.min(axis=1) > 8 * self.stated))


@pytest.fixture(params=CORES)
def s(request):
    return Scene(request.param)


def tone(turns):
    return np.cos(2 * np.pi * turns)


def test_a_tone_that_starts_stops_jumps_or_changes_note(s):
    other = s.column(*s.core[0].signal.relative_band)
    shares = {
        "starts": s.wrong(tone(s.turns) * s.after),
        "stops": s.wrong(tone(s.turns) * ~s.after),
        "jumps": s.wrong(tone(s.turns + s.column(0, 1) * s.after)),
        "loses a sample": s.wrong(tone(s.turns + s.frequency * s.after)),
        "changes note": s.wrong(
            tone(s.turns + (other - s.frequency) * (s.time - s.moment) * s.after), other
        ),
    }
    assert max(shares.values()) <= 0.005, shares


def test_a_second_tone_or_a_stronger_harmonic(s):
    other = s.frequency + s.column(1, 6) / len(s.time) * np.sign(s.column(-1, 1))
    harmonic = 2 * tone(2 * s.turns + s.column(0, 1)) * (s.frequency < 0.25)
    assert s.wrong(tone(s.turns) + 0.316 * tone(other * s.time + s.column(0, 1))) <= 0.005
    assert s.wrong(tone(s.turns) + harmonic) <= 0.005


def test_noise_a_click_and_a_step_are_flagged(s):
    white = s.rng.standard_normal(s.turns.shape)
    brown = np.cumsum(white, axis=1) / np.sqrt(len(s.time))
    for waves in (white, brown, 1.0 * s.after, 3.0 * (np.floor(s.moment) == s.time)):
        assert np.mean(s.results(waves).flags == 0) <= 0.001


def test_every_part_of_the_band_passes_a_steady_tone(s):
    results, order = s.results(tone(s.turns)), np.argsort(s.frequency[:, 0])
    errors = results.hertz(1) - s.frequency[:, 0]
    for part in np.split(order, 20):
        assert np.mean(results.flags[part] != 0) <= 0.02
        assert rms(errors[part]) <= 2 * s.stated
