"""The resistor and capacitor of a comparator loop."""

import math

from ..spec import AskedToneSpec

E12 = (10, 12, 15, 18, 22, 27, 33, 39, 47, 56, 68, 82)
# High enough that the pin's own resistance is a small part of it.
RESISTOR_OHMS = 10_000.0
# The most that the stream should swing, with parts at their tolerance.
HEADROOM = 0.85
WORST_PARTS = 1.21


def with_loop_parts(spec: AskedToneSpec) -> AskedToneSpec:
    """The spec with R and C chosen, where it is a comparator's and leaves them out.

    The stream is the input times 1 + j 2 pi f R C. A longer RC tracks in finer steps, until the
    strongest tone at the band's top overloads it, or its gain leans on the parts' tolerance.
    """
    port, signal = spec.input, spec.signal
    if port.format != "comparator":
        return spec
    room = (HEADROOM - signal.dc) / signal.amplitudes[1]
    tilt = min(max(math.sqrt(max(room**2 - 1, 0)) / WORST_PARTS, 0.3), 1)
    seconds = tilt / (math.tau * signal.band[1])
    capacitor = port.capacitor_farads or max(
        _stocked(seconds / (port.resistor_ohms or RESISTOR_OHMS)), 47e-12
    )
    resistor = port.resistor_ohms or _stocked(seconds / capacitor)
    return spec.with_input(resistor_ohms=resistor, capacitor_farads=capacitor)


def _stocked(value: float) -> float:
    """The greatest E12 value that is no greater."""
    decade = math.floor(math.log10(value)) - 1
    stock = (float(f"{step}e{power}") for power in (decade - 1, decade) for step in E12)
    return max(part for part in stock if part <= value * (1 + 1e-9))
