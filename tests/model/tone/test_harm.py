"""What cannot make a result wrong is not flagged, and what can still is."""

import numpy as np
import pytest
from hertzforge.model.arrays import rms
from support import DEFAULTS, cosines, designed, results_of

TRIALS = 600
AUDIO = DEFAULTS | {"sample_rate": 8000, "band": [70, 1400], "level_dbfs": [-40, -3]}
BAR = {"fields": ["uncertainty_hz"]}


def read(core, waves):
    """The hertz, the uncertainties, and which have no flag."""
    words, flags = results_of(*core, waves)
    return *core[1].interface.values(words).T, flags == 0


def partials(hertz, levels_db):
    return sum(
        cosines(hertz * n / 8000, 800, 0.2 * 10 ** (db / 20), 40 + db, seed=n)
        for n, db in enumerate(levels_db, 1)
    )


@pytest.fixture(scope="module")
def audio():
    return designed(AUDIO, input={"bits": 16}, output=BAR, goal={"results_per_second": 10})


@pytest.mark.parametrize(("level_db", "passed"), [(-6, 0.9), (-12, 0.99)])
def test_a_weaker_tone_far_away_passes_and_the_error_bar_holds_it(audio, level_db, passed):
    hertz, other = np.random.default_rng(0).uniform(70, 1400, (2, TRIALS))
    other = np.where(abs(other - hertz) < 120, hertz + 150, other)
    waves = cosines(hertz / 8000, 800, 0.2, 30)
    waves += cosines(other / 8000, 800, 0.2 * 10 ** (level_db / 20), seed=1)
    found, uncertainty, is_good = read(audio, waves)
    # One in a harmonic's ratio to the tone may be of the same note.
    ratios = np.array([1 / 5, 1 / 4, 1 / 3, 1 / 2, 3 / 2])
    is_apart = np.abs(other[:, None] - hertz[:, None] * ratios).min(axis=1) > 20
    assert is_good[is_apart].mean() > passed
    assert np.abs((found - hertz) / uncertainty)[is_good].max() < 5


def test_a_strong_harmonic_passes(audio):
    hertz = np.linspace(130, 1400, TRIALS)
    found, _, is_good = read(audio, partials(hertz, [0, -7]))
    assert is_good.mean() > 0.98 and np.abs(found - hertz).max() < 0.2


@pytest.mark.parametrize(
    "levels_db",
    [[-24, 0, -14], [-8, 0], [-8, -90, 0], [-8, -90, -90, 0], [-90, 0, -8]],
    ids=str,
)
def test_a_harmonic_that_is_stronger_than_its_fundamental_is_flagged(audio, levels_db):
    hertz = np.linspace(75, 1400 / len(levels_db), TRIALS)
    assert read(audio, partials(hertz, levels_db))[2].mean() <= 0.005


def test_no_second_tone_gives_a_wrong_result(audio):
    rng = np.random.default_rng(1)
    hertz, size = rng.uniform(400, 1000, TRIALS), rng.uniform(0.1, 1, (TRIALS, 1))
    other = hertz + 10 * 30 ** rng.random(TRIALS) * rng.choice([-1, 1], TRIALS)
    waves = cosines(hertz / 8000, 800, 0.2, 20) + size * cosines(other / 8000, 800, 0.2, seed=1)
    found, _, is_good = read(audio, waves)
    assert np.mean(is_good & (np.abs(found - hertz) > 8 * 0.064)) <= 0.005


@pytest.mark.parametrize(
    ("rate", "band", "core"),
    [(1e6, [1e5, 3e5], {"frames": 1}), (1e5, [2e4, 2.2e4], {"frame": 10})],
    ids=["one frame", "many"],
)
def test_phase_noise_within_the_goal_passes_and_a_jump_beyond_it_does_not(rate, band, core):
    signal = DEFAULTS | {"sample_rate": rate, "band": band, "snr_db": [20, 40]}
    goal = {"results_per_second": 1000, "max_error_hz": 150}
    core, rng = designed(signal, output=BAR, goal=goal, core=core), np.random.default_rng(0)
    time = np.arange(core[1].samples_per_result)
    hertz = rng.uniform(*band, TRIALS)

    def play(disturbance):
        phase = 2 * np.pi * (np.outer(hertz / rate, time) + rng.random((TRIALS, 1))) + disturbance
        return read(core, 0.2 * np.cos(phase) + rng.normal(0, 0.003, phase.shape))

    # The phase of a line that is 2 Hz wide takes a random walk.
    steps = rng.normal(0, np.sqrt(2 * np.pi * 2 / rate), (TRIALS, len(time)))
    found, uncertainty, is_good = play(np.cumsum(steps, axis=1))
    assert is_good.mean() >= 0.95
    assert 0.5 < rms(found - hertz) / rms(uncertainty) < 2
    jumps = rng.uniform(-np.pi, np.pi, (TRIALS, 1)) * (time > rng.choice(time, (TRIALS, 1)))
    found, _, is_good = play(jumps)
    is_far = np.abs(found - hertz) > 150
    assert np.mean(is_good & is_far) <= 0.005 < 0.2 < is_far.mean()
