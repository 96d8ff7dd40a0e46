"""Holding a result's samples until it is known, and giving them turned back by it."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...model.carrier.corrector import GUARD_BITS, Corrector
from ...model.checks.flags import FLAG_BITS
from ...model.fixed.integers import signed_digits
from ...model.fixed.kernel import WORD_BITS
from ..lib.queues import Fifo, HalvedFifo, joined
from ..lib.stages import Stages, plus_or_minus
from .store import pair

RESULT = data.StructLayout({"word": WORD_BITS, "flags": FLAG_BITS})
TAGS = data.StructLayout({"valid": 1, "last": 1, "flags": FLAG_BITS})


class Derotator(wiring.Component):
    """The model's `Corrector`: a FIFO of `depth` samples, and a pipelined CORDIC in rotation mode.

    Each transfer on `result` releases the next `length` samples, with its flags. It takes the next
    result meanwhile, so there is no gap between them. A sample leaves on every clock, or on one in
    four if it `is_slow`, which makes the FIFO fit one of the UP5K's large RAMs.
    """

    def __init__(self, corrector: Corrector, length: int, depth: int, is_slow: bool) -> None:
        self._corrector, self._length, sample = corrector, length, pair(corrector.bits)
        self._samples = (HalvedFifo if is_slow else Fifo)(sample, depth)
        given = data.StructLayout({"iq": sample, "last": 1, "flags": FLAG_BITS})
        super().__init__(
            {
                "i": In(stream.Signature(sample)),
                "result": In(stream.Signature(RESULT)),
                "o": Out(stream.Signature(given)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, advance = Module(), ~self.o.valid | self.o.ready
        m.submodules.samples = self._samples
        joined(m, wiring.flipped(self.i), self._samples.i)
        tags, phase = self._oscillator(m, advance)
        line = Stages(m, advance, tags)
        rails = self._scaled(line, self._rotated(line, self._samples.o.payload, phase))
        m.d.comb += [
            self.o.payload.eq(Cat(rails, line.tags.last, line.tags.flags)),
            self.o.valid.eq(line.tags.valid),
        ]
        return m

    def _oscillator(self, m: Module, advance: Value) -> tuple[data.View, Value]:
        coming = Signal(RESULT, reset_less=True)
        current = Signal(RESULT, reset_less=True)
        is_coming = Signal()
        runs = Signal()
        last = Signal()
        tags = Signal(TAGS)
        phase = Signal(WORD_BITS, reset_less=True)
        count = Signal(range(self._length))
        moves = advance & tags.valid
        m.d.comb += [
            tags.eq(Cat(runs & self._samples.o.valid, last, current.flags)),
            self._samples.o.ready.eq(runs & advance),
            self.result.ready.eq(~is_coming),
        ]
        with m.If(moves):
            m.d.sync += [phase.eq(phase + current.word), count.eq(count + 1)]
            m.d.sync += last.eq(count == self._length - 2)
        with m.If(~runs | moves & last):
            m.d.sync += [current.eq(coming), runs.eq(is_coming), Cat(is_coming, phase, count).eq(0)]
        with m.If(~is_coming):
            m.d.sync += [coming.eq(self.result.payload), is_coming.eq(self.result.valid)]
        return tags, phase[-self._corrector.phase_bits :]

    def _rotated(self, line: Stages, sample: data.View, phase: Value) -> list[Signal]:
        # The CORDIC's gain and the diagonal take two bits more.
        width, flips = self._corrector.bits + GUARD_BITS + 2, phase[-1] ^ phase[-2]
        widened = [_resized(rail.shift_left(GUARD_BITS), width) for rail in sample]
        flipped = [(rail ^ flips.replicate(width))[:width].as_signed() for rail in widened]
        [(real, imaginary, left)] = line.next("flipped", [*flipped, phase[:-1].as_signed()])
        for step, angle in enumerate(self._corrector.angles):
            is_past = left[-1]
            turned = (
                _resized(plus_or_minus(real, imaginary.shift_right(step), is_past), width),
                _resized(plus_or_minus(imaginary, real.shift_right(step), ~is_past), width),
                _resized(left + Mux(is_past, angle, -angle), len(left)),
            )
            [(real, imaginary, left)] = line.next("turned", turned)
        return [real, imaginary]

    def _scaled(self, line: Stages, rails: list[Signal]) -> list[Signal]:
        """A stage for each digit of the gain, lowest first, and one to saturate."""
        gain, bits = self._corrector.gain, self._corrector.bits
        totals: list[Value] = [Value.cast(1 << gain.shift - 1)] * 2
        done = 0
        for place, sign in sorted(signed_digits(gain.factor)):
            kept = [total.shift_right(place - done) for total in totals]
            sums = [a + b if sign > 0 else a - b for a, b in zip(kept, rails, strict=True)]
            width = max(len(rails[0]) + 1, gain.shift - place + 2)
            (totals, rails), done = (
                line.next("scaled", [_resized(s, width) for s in sums], rails),
                place,
            )
        saturated = []
        for total in totals:
            value = total.shift_right(gain.shift - done)
            is_over = value[bits - 1 :].any() & ~value[bits - 1 :].all()
            limit = Cat((~value[-1]).replicate(bits - 1), value[-1])
            # Zero between samples, as the FIFO's output is unknown at first.
            saturated.append(Mux(line.tags.valid, Mux(is_over, limit, value[:bits]), 0))
        return line.next("saturated", saturated)[0]


def _resized(value: Value, width: int) -> Value:
    """Of a signed value. It wraps."""
    return Cat(value, value[-1].replicate(width))[:width].as_signed()
