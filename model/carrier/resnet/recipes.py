"""What an IQ-ResNet is trained on, and for how long."""

import math
from dataclasses import replace
from typing import Literal

import numpy as np

from ...fixed.frozen import Frozen
from ...signals.carriers import Carriers, Scene, unit_power
from ...signals.seeds import Purpose

# The paper's batch, training set, epochs, frame and learning rate.
BATCH = 64
PAPER_BATCHES_PER_EPOCH = 312_000 // BATCH
PAPER_STEPS = 20 * PAPER_BATCHES_PER_EPOCH
PAPER_LENGTH = 1024
PAPER_RATE = 0.02
# The paper multiplies its rate by this after epochs 5 and 10 of 20.
PAPER_DECAY, PAPER_MILESTONES = 0.1, (0.25, 0.5)

# The shipped model has about half the paper's steps, at a quarter of its rate.
GENERAL_STEPS = 50_000
GENERAL_RATE = 0.005
# Symbol lengths that the shipped model covers, in samples.
GENERAL_SAMPLES_PER_SYMBOL = (4.0, 16.0)
# Our rate warms up from this share of its peak, over the first 1 / WARM_UP_SPEED of the steps.
WARM_UP_START, WARM_UP_SPEED = 0.01, 50

# Below this the network sees too little to learn from.
USEFUL_SNR_DB = (-12.0, 30.0)
# Ranges reach this far beyond the spec's, so that its edges are not the edges of training.
MARGIN = 1.1
# The core's gain is found to a few percent, so the network must bear that much error.
GAIN_ERROR_DB = 0.4
# From just under MSK's index of 0.5 to just over 1.
FSK_INDEX = (0.4, 1.1)
# The shares of frames with each fault of real captures. Each is a minority, so clean frames lead.
FADED_SHARE, COLOURED_SHARE, CLIPPED_SHARE = 0.05, 0.35, 0.15


class Recipe(Frozen):
    style: Literal["paper", "field"]
    """The paper's schedule and plain squared error, or ours, which is for real captures."""
    scene: Scene
    steps: int
    length: int = PAPER_LENGTH
    seed: int = 0
    rate: float = PAPER_RATE
    """Adam's greatest learning rate."""

    def rate_at(self, step: int) -> float:
        done = step / self.steps
        if self.style == "paper":
            return self.rate * PAPER_DECAY ** sum(done >= share for share in PAPER_MILESTONES)
        warm_up = min(done * WARM_UP_SPEED + WARM_UP_START, 1)
        return self.rate * warm_up * (1 + math.cos(math.pi * done)) / 2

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
        fsk_index=FSK_INDEX,
        faded=FADED_SHARE,
        coloured=COLOURED_SHARE,
        clipped=CLIPPED_SHARE,
    )


GENERAL_SCENE = Scene(samples_per_symbol=GENERAL_SAMPLES_PER_SYMBOL)
GENERAL = Recipe(
    style="field", scene=in_the_field(GENERAL_SCENE), steps=GENERAL_STEPS, rate=GENERAL_RATE
)
