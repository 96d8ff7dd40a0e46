"""The resistor and capacitor of a comparator loop."""

import math

from ..spec import AskedToneSpec

# The preferred values of one decade, in which parts of 10% tolerance are sold.
E12 = (10, 12, 15, 18, 22, 27, 33, 39, 47, 56, 68, 82)
# High enough that the pin's own resistance is a small part of it.
RESISTOR_OHMS = 10_000.0
# The most that the stream should swing, with parts at their tolerance.
HEADROOM = 0.85
# RC with both parts 10% high.
WORST_PARTS = 1.21
# Limits of 2 pi f R C at the band's top: the steps grow coarse below, and above, the corner would
# lie within the band.
MIN_TILT, MAX_TILT = 0.3, 1
# Large enough that the few picofarads of a pin and its trace are a small part of it.
MIN_CAPACITOR_FARADS = 47e-12
# Keeps floating-point error from passing over a value that is met exactly.
VALUE_SLACK = 1e-9


def with_loop_parts(spec: AskedToneSpec) -> AskedToneSpec:
    """The spec with R and C chosen, where it is a comparator's and leaves them out.

    The stream is the input times 1 + j 2 pi f R C. A longer RC tracks in finer steps, until the
    strongest tone at the band's top overloads it, or its gain leans on the parts' tolerance.
    """
    port, signal = spec.input, spec.signal
    if port.format != "comparator":
        return spec
    room = (HEADROOM - signal.dc) / signal.amplitudes[1]
    tilt = min(max(math.sqrt(max(room**2 - 1, 0)) / WORST_PARTS, MIN_TILT), MAX_TILT)
    seconds = tilt / (math.tau * signal.band[1])
    capacitor = port.capacitor_farads or max(
        _stocked(seconds / (port.resistor_ohms or RESISTOR_OHMS)), MIN_CAPACITOR_FARADS
    )
    resistor = port.resistor_ohms or _stocked(seconds / capacitor)
    return spec.with_input(resistor_ohms=resistor, capacitor_farads=capacitor)


def _stocked(value: float) -> float:
    """The greatest E12 value that is no greater."""
    decade = math.floor(math.log10(value)) - 1
    stock = (float(f"{step}e{power}") for power in (decade - 1, decade) for step in E12)
    return max(part for part in stock if part <= value * (1 + VALUE_SLACK))
