"""Between rectangular and polar form by tables. Products are then sums, and need no multiplier."""

import numpy as np

from ...arrays import Complexes, Floats, Ints
from ...fixed.integers import fold

SIZE_BITS = 4
"""Of a short I or Q, beside its sign. As everywhere here, an integer v stands for v + 1/2."""
ANGLE_BITS = SIZE_BITS + 2
TURN = 1 << ANGLE_BITS
LEVELS_PER_OCTAVE = 4

_ACROSS, _UP = np.divmod(np.arange(1 << 2 * SIZE_BITS), 1 << SIZE_BITS)
_POINTS = _ACROSS + 0.5 + 1j * (_UP + 0.5)
QUADRANT_ANGLES: Ints = (np.angle(_POINTS) / (2 * np.pi) * TURN).astype(np.int64)
"""These tables are for each size of I, times 2**SIZE_BITS, plus each size of Q."""
LENGTHS: Ints = np.minimum(np.abs(_POINTS), (1 << SIZE_BITS) - 1).astype(np.int64)
LEVELS: Ints = np.maximum(np.rint(LEVELS_PER_OCTAVE * np.log2(np.abs(_POINTS))), 0).astype(np.int64)
ON_AN_AXIS: Ints = ((abs(_ACROSS - _UP) <= (_ACROSS + _UP > 16)) | (_ACROSS * _UP == 0)).astype(
    np.int64
)


def cell_and_angle(pairs: Ints, sizes: Ints) -> tuple[Ints, Ints]:
    """For I and Q on a last axis, and their short sizes. The angle is in 2**-ANGLE_BITS turns."""
    cell, negative = sizes[..., 0] << SIZE_BITS | sizes[..., 1], pairs >> 63
    mirroring = negative[..., 0] & TURN // 2 - 1 ^ negative[..., 1] & TURN - 1
    return cell, QUADRANT_ANGLES[cell] ^ mirroring


def saturated_polar(pairs: Ints, shift: int | Ints) -> tuple[Ints, Ints]:
    """Length and angle, of pairs that lose `shift` bits and then saturate."""
    cell, angle = cell_and_angle(pairs, np.minimum(fold(pairs) >> shift, (1 << SIZE_BITS) - 1))
    return LENGTHS[cell], angle


def floating_polar(pairs: Ints) -> tuple[Ints, Ints, Ints]:
    """Of any pairs: the length's logarithm, the angle, and whether it is a multiple of 45°."""
    sizes = fold(pairs)
    exponent = np.maximum(np.frexp(sizes[..., 0] | sizes[..., 1])[1] - SIZE_BITS, 0)
    cell, angle = cell_and_angle(pairs, sizes >> exponent[..., None])
    return LEVELS[cell] + LEVELS_PER_OCTAVE * exponent, angle, ON_AN_AXIS[cell]


def as_pairs(values: Complexes) -> Ints:
    return np.rint(values.reshape(-1, 1).view(float)).astype(np.int64)


def rectangular(lengths: Floats, steps: int, lead: float = 0.5) -> Ints:
    """A table of I and Q: for each length, `steps` angles that start `lead` steps on."""
    return as_pairs(np.outer(lengths, np.exp(2j * np.pi * (np.arange(steps) + lead) / steps)))
