"""Signals that only look like a spectral core's own must be flagged, or read rightly."""

import numpy as np
import pytest
from hertzforge.model.carrier.challenges import challenge_with_faults
from hertzforge.model.signals.carriers import Scene, complex_noise
from shapes import FIVE
from support import designed_carrier, results_of

FIELDS = {"fields": ["uncertainty_hz", "snr_db"]}


@pytest.fixture(scope="module")
def five():
    return designed_carrier(FIVE, output=FIELDS)


def passed_and_wrong(core, modulation, count=500, **scene):
    scene = Scene((modulation,), (4, 16), snr_db=(20, 20), **scene)
    drawn = scene.draw(np.random.default_rng(4), count, 1024)
    words, flags = results_of(*core, 0.1 * drawn.samples)
    hertz, uncertainty, *_ = core[1].interface.values(words).T
    return np.mean(flags == 0), np.mean(
        (flags == 0) & (abs(hertz - drawn.offset) > 8 * uncertainty)
    )


def test_few_faults_get_through_and_without_these_checks_many_do(five):
    spec, design = five
    wrong = {one.event: one.wrong for one in challenge_with_faults(spec, design, 5_000_000)}
    # A faded QPSK or 4PAM can pass for 16QAM, and GMSK for the 2FSK that it nearly is.
    hard = {"Rayleigh fading": 0.025, "GMSK": 0.035}
    assert all(share <= hard.get(name, 0.012) for name, share in wrong.items()), wrong
    untaught = design.without(*(one.name for one in design.checks if not one.limits[0].statistic))
    wrong = {one.event: one.wrong for one in challenge_with_faults(spec, untaught, 1_000_000)}
    assert min(wrong[name] for name in ("FM", "a chirp", "lopsided FSK")) > 0.2


def test_faded_bpsk_is_often_read_and_seldom_wrongly(five):
    passed, wrong = passed_and_wrong(five, "bpsk", 2000, faded=1)
    assert passed > 0.35 and wrong <= 0.02


@pytest.mark.parametrize(("modulation", "share"), [("bpsk", 0.9), ("qpsk", 0.8)])
def test_rectangular_pulses_pass(five, modulation, share):
    passed, wrong = passed_and_wrong(five, modulation, square=1)
    assert passed > share and wrong <= 0.005


def test_a_bare_carrier_and_offset_qpsk_are_read_only_if_they_are_listed(five):
    listed = designed_carrier({"modulations": ["cw", "oqpsk"], "snr_db": [10, 30]}, output=FIELDS)
    assert passed_and_wrong(five, "cw")[0] == 0
    for modulation in ("cw", "oqpsk"):
        passed, wrong = passed_and_wrong(listed, modulation)
        assert passed > 0.9 and wrong <= 0.005


@pytest.mark.parametrize("noise_db", [-60, -25, -12])
@pytest.mark.parametrize("spread", [1, 1j, 1 + 1j, 1 - 1j], ids=["I", "Q", "I = Q", "I = -Q"])
def test_a_broken_rail_is_flagged_whatever_its_noise(five, spread, noise_db):
    rng = np.random.default_rng(0)
    live = Scene(("qpsk",), (4, 16), snr_db=(60, 60)).draw(rng, 300, 1024).samples.real
    waves = spread / abs(spread) * live + 10 ** (noise_db / 20) * complex_noise(rng, 300, 1024)
    assert np.mean(results_of(*five, 0.1 * waves).flags == 0) <= 0.005
