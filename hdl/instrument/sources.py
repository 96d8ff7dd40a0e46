"""What feeds a core on a board: a test tone, a PDM microphone or a comparator's loop."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from amaranth import Cat, Module, Mux, Signal, Value, signed

from ...model.signals.converter import rc_loop
from ...model.signals.modulators import LEVEL_BITS, ONE, Modulator
from ..component import BuiltComponent
from ..inputs.modulator import SigmaDelta
from ..lib.memories import read_only
from .plan import Rates

# The test tone's phase accumulator. Its step in frequency is far below a result's 32 bits.
PHASE_BITS = 40
# Address bits of its table, which holds a quarter of a sine.
QUARTER_BITS = 10


def _counter(m: Module, period: int, counts: Value | int = 1) -> tuple[Signal, Value]:
    """A count modulo `period`, and whether it is at its last value."""
    count = Signal(range(period))
    with m.If(counts):
        m.d.sync += count.eq(Mux(count == period - 1, 0, count + 1))
    return count, count == period - 1


def _sine(m: Module, rates: Rates, steps: Value, bits: int, turns: float = 0) -> Signal:
    """Direct digital synthesis of the test tone, at the middle of the spec's levels.

    The phase moves on in each clock that `steps`, and the value follows it two clocks later.
    """
    amplitude = math.sqrt(math.prod(rates.spec.signal.amplitudes)) * ((1 << bits - 1) - 1)
    angles = (np.arange(1 << QUARTER_BITS) + 0.5) * np.pi / (2 << QUARTER_BITS)
    sizes = np.rint(amplitude * np.sin(angles)).astype(int).tolist()
    phase = Signal(PHASE_BITS, init=int(turns * 2**PHASE_BITS))
    negative = Signal()
    value = Signal(signed(bits))
    index = phase[-2 - QUARTER_BITS : -2]
    size = read_only(m, range(max(sizes) + 1), sizes, Mux(phase[-2], ~index, index))
    m.d.sync += [negative.eq(phase[-1]), value.eq(Mux(negative, -size, size))]
    with m.If(steps):
        m.d.sync += phase.eq(
            phase + round(rates.test_tone_hz / rates.input_rate % 1 * 2**PHASE_BITS)
        )
    return value


def _test_tone(m: Module, core: BuiltComponent, rates: Rates, _in: Value, _out: Signal) -> None:
    port, due = rates.spec.input, _counter(m, rates.period)[1]
    if port.format == "comparator":
        _simulated_loop(m, core, rates, due)
    elif port.is_stream:
        modulator = Modulator(port.modulator_order, port.format == "ternary")
        m.submodules.modulator = stream = SigmaDelta(modulator)
        m.d.comb += [
            stream.i.payload.eq(_sine(m, rates, due, LEVEL_BITS)),
            stream.i.valid.eq(due),
            stream.o.ready.eq(1),
            core.i.payload.eq(stream.o.payload if modulator.ternary else stream.o.payload > 0),
            core.i.valid.eq(stream.o.valid),
        ]
    else:
        bits = min(port.bits, LEVEL_BITS + 1)
        channel, is_last_channel = _counter(m, port.channels, due)
        steps, offset = due & is_last_channel, (port.encoding == "offset") << port.bits - 1
        # A cosine for I and a sine for Q. Every channel gets the same tone.
        rails = (0.25, 0) if rates.spec.signal.is_complex else (0,)
        for number, turns in enumerate(rails):
            sample = _sine(m, rates, steps, bits, turns) << port.bits - bits
            lane = core.i.payload.word_select(number, len(core.i.payload) // len(rails))
            m.d.comb += lane.eq(sample + offset)
        m.d.comb += core.i.valid.eq(due)
        if port.channels > 1:
            m.d.comb += core.channel.eq(channel)
        if port.packets:
            m.d.comb += core.last.eq(_counter(m, rates.samples_per_result, steps)[1])


def _simulated_loop(m: Module, core: BuiltComponent, rates: Rates, due: Value) -> None:
    """The comparator, R and C in logic. RC is cut to a power of two of clocks."""
    shift = int(math.log2(max(rc_loop(rates.spec).time_constant * rates.period, 1)))
    charge = Signal(signed(LEVEL_BITS + 1 + shift))
    voltage = charge >> shift
    m.d.sync += charge.eq(charge + Mux(core.feedback, ONE, -ONE) - voltage)
    m.d.comb += core.sense.eq(_sine(m, rates, due, LEVEL_BITS) > voltage)


def _pdm(m: Module, core: BuiltComponent, rates: Rates, data: Value, clock: Signal) -> None:
    """A microphone's left channel is driven while its clock is low, so it is read at the rise."""
    count, is_last = _counter(m, rates.period)
    sampled = Signal()
    rises = Signal()
    m.d.sync += [clock.eq(count < rates.period // 2), sampled.eq(data), rises.eq(is_last)]
    bit = Cat(1, ~sampled) if rates.spec.input.format == "ternary" else sampled
    m.d.sync += core.i.valid.eq(rises)
    m.d.comb += core.i.payload.eq(bit)


def _comparator(m: Module, core: BuiltComponent, _: Rates, sense: Value, feedback: Signal) -> None:
    m.d.comb += [core.sense.eq(sense), feedback.eq(core.feedback)]


@dataclass(frozen=True)
class Source:
    """A way to feed a core: `connect` adds its logic between the two pins and the core."""

    connect: Callable[[Module, BuiltComponent, Rates, Value, Signal], None]
    formats: tuple[str, ...]
    pins: tuple[str, ...] = ()
    """What goes to the input pin, and to the output pin."""
    bad_periods: tuple[int, ...] = ()
    """In these few clocks, an output clock cannot be high for 40 to 60% of the time."""
    usual_rates: tuple[float, float] = (0, math.inf)

    def is_usual_at(self, rate: float) -> bool:
        return self.usual_rates[0] <= rate <= self.usual_rates[1]


SOURCES = {
    "comparator": Source(_comparator, ("comparator",), ("the comparator's output", "the resistor")),
    "pdm": Source(
        _pdm,
        ("bitstream", "ternary"),
        ("the microphone's data", "the microphone's clock"),
        bad_periods=(1, 3),
        usual_rates=(0.35e6, 4.8e6),
    ),
    "test-tone": Source(_test_tone, ("pcm", "bitstream", "ternary", "comparator")),
}
"""A core's default is the first that suits it."""
