"""The tone study's jobs in floating point. Errors are the paper's eq. 9, in per cent."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...model.arrays import Floats
from ...model.signals.bounds import cramer_rao
from ...model.signals.seeds import Purpose, generator
from ...model.spec import MlpSpec
from ...model.tone.mlp.paper_recipe import FloatMlp, PaperRecipe, paper_spec
from ...model.tone.rivals import RIVALS, band_centre, phase_slope
from .experiment import Estimator, Point, estimates_of

SIGNAL = paper_spec().signal
BAND = SIGNAL.relative_band
SNRS = tuple(range(-5, 41, 5))
BIASES = tuple(range(-20, 21, 5))
RESAMPLES = 2000
BY_PHASE = "phase slope, no network"
CENTRE = "answering the centre"


@dataclass(frozen=True)
class Budget:
    networks: int
    """Trained by the paper's recipe for each point, each from its own seed."""
    trials: int


@dataclass(frozen=True)
class Setting:
    frame: int = 11
    frames: int = 30
    hertz: float | None = None
    """None for the whole band."""
    fixed_phase: bool = False
    snr_db: float = 20

    def waves(self, rng: np.random.Generator, frequency: Floats, frames: int) -> Floats:
        """Axes are tone, frame and sample."""
        time = np.arange(frames * self.frame)
        start = rng.random((len(frequency), 1)) * (not self.fixed_phase)
        waves = np.cos(2 * np.pi * (np.outer(frequency, time) + start))
        waves += rng.normal(0, math.sqrt(0.5 * 10 ** (-self.snr_db / 10)), waves.shape)
        return SIGNAL.amplitudes[0] * waves.reshape(len(frequency), frames, self.frame)

    def trials(self, count: int) -> tuple[Floats, Floats]:
        """Every estimator meets the same tones."""
        rng, frequency = generator(0, Purpose.MEASURING), np.linspace(*BAND, 2 * count + 1)[1::2]
        if self.hertz:
            frequency = np.full(count, self.hertz / SIGNAL.sample_rate)
        return frequency, self.waves(rng, frequency, self.frames)


@dataclass(frozen=True)
class Ours:
    """The network that `build` trains, once for 10 to 30 dB, before it is rounded."""

    hidden: tuple[int, int] = (3, 3)
    by_phase: bool = False


Subject = PaperRecipe | Ours | str | Estimator


class Case(NamedTuple):
    x: float
    subject: Subject
    setting: Setting


def against_snr(subject: Subject, setting: Setting) -> list[Case]:
    return [Case(snr_db, subject, replace(setting, snr_db=snr_db)) for snr_db in SNRS]


def errors(cases: Sequence[Case], budget: Budget) -> list[Point]:
    points = []
    for x, subject, setting in cases:
        frequency, waves = setting.trials(budget.trials)
        found = _estimates(subject, setting, waves, budget)
        points.append(Point.mean(x, _per_cent(found, frequency)))
    return points


def bound(cases: Sequence[Case], all_at_once: bool) -> list[Point]:
    """The mean size of a Gaussian error whose variance is Cramér–Rao's."""
    points = []
    for x, _, setting in cases:
        parts = 1 if all_at_once else setting.frames
        spread = cramer_rao(setting.snr_db, setting.frame * setting.frames / parts) / parts**0.5
        hertz = setting.hertz or sum(SIGNAL.band) / 2
        points.append(
            Point.exact(x, 100 * math.sqrt(2 / math.pi) * spread * SIGNAL.sample_rate / hertz)
        )
    return points


def wrong_snr(recipe: PaperRecipe, setting: Setting, budget: Budget) -> dict[str, list[Point]]:
    """Error against SNR for each bias in the training SNR, and eq. 32 against the bias."""
    table = np.empty((budget.networks, len(BIASES), len(SNRS)))
    for column, snr_db in enumerate(SNRS):
        frequency, waves = replace(setting, snr_db=snr_db).trials(budget.trials)
        for row, bias in enumerate(BIASES):
            found = _estimates(recipe, replace(setting, snr_db=snr_db + bias), waves, budget)
            table[:, row, column] = _per_cent(found, frequency).mean(axis=1)

    def deviation(some: Floats) -> Floats:
        means = some.mean(axis=0)
        return (means / means[BIASES.index(0)]).mean(axis=1)

    drawn = generator(0, Purpose.MEASURING).integers(len(table), size=(RESAMPLES, len(table)))
    lows, highs = np.quantile([deviation(table[rows]) for rows in drawn], [0.025, 0.975], axis=0)
    trials = budget.networks * budget.trials
    return {
        str(bias): [
            Point.mean(snr_db, table[:, row, column])._replace(trials=trials)
            for column, snr_db in enumerate(SNRS)
        ]
        for row, bias in enumerate(BIASES)
    } | {
        "deviation": [
            Point(*point, trials)
            for point in zip(BIASES, deviation(table), lows, highs, strict=True)
        ]
    }


def _in_the_band(name: str) -> Estimator:
    rival = band_centre if name == CENTRE else RIVALS[name]
    return lambda frames: rival(frames, BAND)


def _per_cent(found: Floats, frequency: Floats) -> Floats:
    return 100 * np.abs(found - frequency) / frequency


def _estimates(subject: Subject, setting: Setting, waves: Floats, budget: Budget) -> Floats:
    """One for each tone. The paper's recipe gives a row of them for each network."""

    def each_frame(estimator: Estimator) -> Floats:
        return estimates_of(estimator, waves.reshape(-1, setting.frame)).reshape(waves.shape[:2])

    if isinstance(subject, PaperRecipe):
        taught = replace(setting, frames=1, hertz=None)
        networks = (_papers_network(subject, taught, seed) for seed in range(budget.networks))
        return np.array([each_frame(network).mean(axis=1) for network in networks])
    if isinstance(subject, Ours):
        coarse = each_frame(our_network(setting.frame, subject.hidden))
        return phase_slope(waves, BAND, coarse) if subject.by_phase else coarse.mean(axis=1)
    if subject == BY_PHASE:
        return phase_slope(waves, BAND)
    if isinstance(subject, str):
        subject = _in_the_band(subject)
    return each_frame(subject).mean(axis=1)


@functools.lru_cache(4096)
def _papers_network(recipe: PaperRecipe, setting: Setting, seed: int) -> FloatMlp:
    from ...model.tone.mlp.training.paper import train_as_the_paper

    rng = np.random.default_rng([Purpose.TRAINING, seed, round(1000 + setting.snr_db)])
    frequency = recipe.frequencies(BAND)
    frames = setting.waves(rng, frequency, 1)[:, 0]
    return train_as_the_paper(recipe, frames, frequency, BAND, rng)


@functools.cache
def our_network(frame: int, hidden: tuple[int, int]) -> FloatMlp:
    from ...model.tone.mlp.training.designer import float_mlp

    return float_mlp(MlpSpec.of(paper_spec(), frame=frame, frames=1, decimation=1, hidden=hidden))
