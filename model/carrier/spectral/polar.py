"""Between rectangular and polar form by tables. Products are then sums, and need no multiplier."""

from collections.abc import Sequence

import numpy as np

from ...arrays import Complexes, Floats, Ints
from ...fixed import operations as op
from ...fixed.stages import stage
from ...fixed.values import Value, as_value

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
IS_STEEP: Ints = np.where(_ACROSS == _UP, _UP % 2, _UP > _ACROSS)
"""Whether Q is the larger. Where the two are equal, it is so half of the time."""


def _cell_and_angle(rails: Sequence[Value], sizes: Sequence[Value]) -> tuple[Value, Value]:
    """For I and Q, and their short sizes. The angle is in 2**-ANGLE_BITS turns."""
    cell = (sizes[0] << SIZE_BITS) + sizes[1]
    mirroring = op.select(rails[0] < 0, TURN // 2 - 1, 0) ^ op.select(rails[1] < 0, TURN - 1, 0)
    return cell, op.lookup(QUADRANT_ANGLES.tolist(), cell) ^ mirroring


@stage("polar form")
def saturated_polar(rails: Sequence[Value], shift: int) -> tuple[Value, Value]:
    """Length and angle, of I and Q that lose `shift` bits and then saturate."""
    sizes = [op.minimum(op.fold(rail) >> shift, (1 << SIZE_BITS) - 1) for rail in rails]
    cell, angle = _cell_and_angle(rails, sizes)
    return op.lookup(LENGTHS.tolist(), cell), angle


@stage("polar form")
def floating_polar(rails: Sequence[Value]) -> tuple[Value, Value, Value]:
    """Of any I and Q: the length's logarithm, the angle, and the cell of the tables.

    Each step shifts both sizes down by a power of two, if they are long enough to need it.
    """
    sizes, exponent = [op.fold(rail) for rail in rails], as_value(0)
    for place in reversed(range(max(sizes[0].span[1].bit_length() - SIZE_BITS, 0).bit_length())):
        most = (1 << SIZE_BITS + (1 << place) - 1) - 1
        is_long = (sizes[0] | sizes[1]) > most
        sizes = [op.select(is_long, s >> (1 << place), s).known_within(0, most) for s in sizes]
        exponent |= op.select(is_long, 1 << place, 0)
    cell, angle = _cell_and_angle(rails, sizes)
    level = op.lookup(LEVELS.tolist(), cell) + LEVELS_PER_OCTAVE * exponent
    return level, angle, cell


def looked_up(pairs: Ints, index: Value) -> list[Value]:
    """I and Q from a table of them."""
    return [op.lookup(rail, index) for rail in pairs.T.tolist()]


def as_pairs(values: Complexes) -> Ints:
    return np.rint(values.reshape(-1, 1).view(float)).astype(np.int64)


def rectangular(lengths: Floats, steps: int, lead: float = 0.5) -> Ints:
    """A table of I and Q: for each length, `steps` angles that start `lead` steps on."""
    return as_pairs(np.outer(lengths, np.exp(2j * np.pi * (np.arange(steps) + lead) / steps)))
