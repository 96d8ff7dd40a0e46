"""What an IQ-ResNet is trained on, and for how long."""

import math
from dataclasses import replace
from typing import Literal

import numpy as np

from ...fixed.frozen import Frozen
from ...signals.carriers import Carriers, Scene, unit_power
from ...signals.seeds import Purpose

BATCH = 64
PAPER_BATCHES_PER_EPOCH = 312_000 // BATCH
PAPER_STEPS = 20 * PAPER_BATCHES_PER_EPOCH
GENERAL_STEPS = 50_000
# Below this the network sees too little to learn from.
USEFUL_SNR_DB = (-12.0, 30.0)
MARGIN = 1.1
GAIN_ERROR_DB = 0.4


class Recipe(Frozen):
    style: Literal["paper", "field"]
    """The paper's schedule and plain squared error, or ours, which is for real captures."""
    scene: Scene
    steps: int
    length: int = 1024
    seed: int = 0
    rate: float = 0.02
    """Adam's greatest learning rate."""

    def rate_at(self, step: int) -> float:
        done = step / self.steps
        if self.style == "paper":
            # Epochs 5 and 10 of 20.
            return self.rate * 0.1 ** ((done >= 0.25) + (done >= 0.5))
        return self.rate * min(done * 50 + 0.01, 1) * (1 + math.cos(math.pi * done)) / 2

    def batch(self, step: int) -> Carriers:
        """It depends on the step alone, so that training can resume anywhere."""
        if self.style == "paper":
            step %= PAPER_BATCHES_PER_EPOCH
        rng = np.random.default_rng([Purpose.TRAINING, self.seed, step])
        carriers = self.scene.draw(rng, BATCH, self.length)
        if self.style == "paper":
            return carriers
        # As the core conditions a frame: no DC, and nearly unit power.
        gain = 10 ** (rng.uniform(-GAIN_ERROR_DB, GAIN_ERROR_DB, (BATCH, 1)) / 20)
        centred = carriers.samples - carriers.samples.mean(axis=1, keepdims=True)
        return carriers._replace(samples=unit_power(centred) * gain.astype(np.float32))


def in_the_field(scene: Scene) -> Scene:
    """The scene with margins, every useful SNR, and what real receivers add."""
    (low, high), (fastest, slowest) = scene.band, scene.samples_per_symbol
    margin = (MARGIN - 1) * (high - low) / 2
    return replace(
        scene,
        band=(max(low - margin, -0.5), min(high + margin, 0.5)),
        samples_per_symbol=(fastest / MARGIN, slowest * MARGIN),
        snr_db=USEFUL_SNR_DB,
        fsk_index=(0.4, 1.1),
        faded=0.05,
        coloured=0.35,
        clipped=0.15,
    )


GENERAL_SCENE = Scene(samples_per_symbol=(4.0, 16.0))
GENERAL = Recipe(style="field", scene=in_the_field(GENERAL_SCENE), steps=GENERAL_STEPS, rate=0.005)
