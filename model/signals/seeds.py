"""Random streams that repeat."""

import enum

import numpy as np


class Purpose(enum.IntEnum):
    """Each purpose has its own random stream, so no core is judged on what it learnt from."""

    TRAINING = 1
    SIZING = 2
    MEASURING = 3
    VERIFYING = 4
    CHALLENGING = 5


def generator(seed: int, purpose: Purpose) -> np.random.Generator:
    return np.random.default_rng([purpose, seed])
