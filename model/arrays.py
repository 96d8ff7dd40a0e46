"""Array types."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Ints = NDArray[np.int64]
Floats = NDArray[np.floating[Any]]
Complexes = NDArray[Any]


def rms(values: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(values))))
