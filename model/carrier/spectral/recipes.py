"""How each family of modulations is given a line."""

from typing import NamedTuple

from ...spec import CarrierSignal
from .polar import SIZE_BITS


class Recipe(NamedTuple):
    """How one family of modulations is given a line, and how high that must be."""

    order: int
    modulations: tuple[str, ...]
    weights: tuple[float, ...]
    """For each length, the mean cosine of the raised angle's error there, which is the best."""
    over_floor: float
    over_excess: float
    over_rival: float
    false_alarms: float
    """The share of its good lines that may be taken for look-alikes."""


_SQUARED = tuple(0.6 * min((length + 0.5) / 11, 1) ** 2 for length in range(1 << SIZE_BITS))
_QPSK = (0, 0, 0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.7, 0.75, 0.85, 0.9, 0.9, 1, 1, 1)
# 16QAM's inner and outer rings have their points on the diagonals. The middle ring does not.
_QAM = (0, 0, 0.1, 0.17, 0.2, 0.11, 0, -0.06, -0.05, 0.07, 0.33, 0.6, 0.8, 0.93, 1, 1)
_EIGHTH = (0, 0, 0, 0, 0, 0.14, 0.45, 0.75, 0.95, 1, 0.9, 0.75, 0.75, 0.75, 0.75, 0.75)
# In order of preference. The fourth power of pi/4-QPSK has lines too, but on either side.
# In much noise only its height tells QPSK's line from those, so it must be well over the floor.
RECIPES = (
    Recipe(2, ("bpsk", "4pam", "cw"), _SQUARED, 4.5, 7, 1.7, 0.025),
    Recipe(8, ("8psk", "pi4qpsk"), _EIGHTH, 4.0, 4, 1.35, 0.02),
    Recipe(4, ("qpsk", "oqpsk"), _QPSK, 5.5, 5, 1.6, 0.035),
    Recipe(4, ("16qam",), _QAM, 3.85, 4, 1.25, 0.2),
)
FREQUENCY_KEYED = ("2fsk", "gmsk")


def recipes_for(signal: CarrierSignal) -> list[Recipe]:
    return [one for one in RECIPES if set(one.modulations) & set(signal.modulations)]
