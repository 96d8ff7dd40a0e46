"""The experiments of "Deep Learning-Based Frequency Offset Estimation"."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ...model.carrier.resnet.recipes import BATCH, PAPER_STEPS, Recipe
from ...model.carrier.resnet.shipped import load_shipped
from ...model.carrier.rivals import RIVALS
from ...model.files.cache import cache_folder
from ...model.signals.bounds import band_centre_error
from ...model.signals.carriers import PAPER_MODULATIONS, Scene
from ...model.signals.seeds import Purpose, generator
from ..jobs import Job
from .experiment import Curve, Estimator, Experiment, Panel, Plan, Point, estimates_of

MIXED = Scene(snr_step_db=2)
BPSK = replace(MIXED, modulations=("bpsk",))
TRAINING_SETS = (
    *((modulation,) for modulation in PAPER_MODULATIONS),
    ("2fsk", "16qam", "4pam"),
    PAPER_MODULATIONS,
)


@dataclass(frozen=True)
class Budget:
    steps: int
    trials: int
    """At each SNR."""
    snr_step_db: int


USUAL = Budget(steps=PAPER_STEPS // 25, trials=1000, snr_step_db=5)
FULL = Budget(steps=PAPER_STEPS, trials=6000, snr_step_db=2)


def errors(estimator: Estimator, scene: Scene, length: int, budget: Budget) -> list[Point]:
    """Every estimator meets the same frames."""
    rng, points = generator(0, Purpose.MEASURING), []
    for snr_db in range(-20, 31, budget.snr_step_db):
        batches = replace(scene, snr_db=(snr_db, snr_db)).batches(rng, budget.trials, length)
        misses = [estimates_of(estimator, each.samples) - each.offset for each in batches]
        points.append(Point.mean(snr_db, np.concatenate(misses) ** 2))
    return points


def network_errors(recipe: Recipe | None, scene: Scene, length: int, budget: Budget) -> list[Point]:
    """With no recipe, of the shipped model."""
    from ...model.carrier.resnet.training.trainer import train

    trained = train(recipe, cache_folder() / "checkpoints") if recipe else load_shipped()
    return errors(trained.estimate, scene, length, budget)


def answering_zero(scene: Scene) -> list[Point]:
    return [Point.exact(snr_db, band_centre_error(scene.band) ** 2) for snr_db in scene.snr_db]


def plan(full: bool, estimators: Mapping[str, Estimator]) -> Plan:
    budget = FULL if full else USUAL

    def network(label: str, taught: Scene, tried: Scene, length: int = 1024) -> Curve:
        recipe = Recipe(style="paper", scene=taught, steps=budget.steps, length=length)
        return Curve(label, [Job(network_errors, (recipe, tried, length, budget))])

    def panel(title: str, scene: Scene, length: int = 1024, *networks: Curve) -> Panel:
        rivals = [
            Curve(label, [Job(errors, (estimator, scene, length, budget), label not in estimators)])
            for label, estimator in {**RIVALS, **estimators}.items()
        ]
        zero = Curve("answering 0", [Job(answering_zero, (scene,))], is_reference=True)
        curves = [*(networks or [network("IQ-ResNet", scene, scene, length)]), *rivals, zero]
        return Panel(title, "SNR, dB", "MSE, (cycles per sample)²", curves)

    def with_shipped(title: str, scene: Scene) -> Panel:
        shipped = Curve("shipped IQ-ResNet", [Job(network_errors, (None, scene, 1024, budget))])
        return panel(title, scene, 1024, network("IQ-ResNet", MIXED, scene), shipped)

    taught = [
        network("taught " + ", ".join(kinds).upper(), replace(MIXED, modulations=kinds), BPSK)
        for kinds in TRAINING_SETS
    ]
    experiments = [
        Experiment(
            "modulations",
            "All modulations",
            "One network, taught BPSK, 2FSK, 16QAM and 4PAM, on those and on two that it never "
            "saw. The shipped model has the same shape, and a longer training of our own.",
            [
                with_shipped("the four mixed", MIXED),
                with_shipped("unseen: QPSK, 8PSK", replace(MIXED, modulations=("qpsk", "8psk"))),
            ],
        ),
        Experiment(
            "channels",
            "BPSK on both channels",
            "Each channel has its own network. SNR is that of the frame as received.",
            [panel("AWGN", BPSK), panel("Rayleigh", replace(BPSK, faded=1.0))],
        ),
        Experiment(
            "oversampling",
            "Samples a symbol",
            "BPSK, with a network for each rate.",
            [
                panel(f"{n} samples a symbol", replace(BPSK, samples_per_symbol=(float(n),) * 2))
                for n in (4, 8, 16)
            ],
        ),
        Experiment(
            "lengths",
            "Length",
            "BPSK, with a network for each length.",
            [panel(f"L = {length}", BPSK, length) for length in (512, 1024, 2048)],
        ),
        Experiment(
            "adaptability",
            "Adaptability",
            "Six training sets of equal size, all tested on BPSK.",
            [panel("tested on BPSK", BPSK, 1024, *taught)],
        ),
    ]
    method = (
        f"Each network was trained once, by the paper's recipe, for {budget.steps:,} batches of "
        f"{BATCH}: {budget.steps / PAPER_STEPS:.0%} of the paper's budget. Each point is the mean "
        f"of {budget.trials:,} fresh frames, with a 95% interval that leaves out the luck of "
        "training. Unless stated, L is 1024, there are 8 samples a symbol, and the noise is white. "
        "No rival is told the modulation."
    )
    return Plan("Deep Learning-Based Frequency Offset Estimation", method, experiments)
