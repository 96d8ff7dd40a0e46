"""The line search's DFT: a systolic row of accumulators, one for each bin of a pass."""

from collections.abc import Sequence

from amaranth import Array, Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ....model.carrier.spectral.polar import SIZE_BITS
from ....model.carrier.spectral.stages import TWIDDLE_BITS, LineSearch
from ....model.fixed.integers import signed_bits
from ...lib.tables import table_in_logic
from ..store import folded

QUADRANT = 1 << TWIDDLE_BITS - 2
FAN_IN = 4


def _registered(m: Module, name: str, *values: Value, reset_less: bool = True) -> list[Signal]:
    registers = [Signal(value.shape(), reset_less=reset_less, name=name) for value in values]
    m.d.sync += [each.eq(value) for each, value in zip(registers, values, strict=True)]
    return registers


class Lanes(wiring.Component):
    """X[k] = sum of length[b] exp(j (phase[b] - k turn[b])), for lane k, over a run of `adds`.

    Each lane works a clock behind the one before, so no wire is long, and their sums end one a
    clock. `height` gives their lengths in that order, while `valid`. Nothing can stall it. Runs
    must be a clock apart, and start at least `count` clocks apart.
    """

    def __init__(self, search: LineSearch, count: int) -> None:
        self._search, self._count = search, count
        bits = search.phase_bits
        inputs = {"adds": 1, "length": SIZE_BITS, "phase": bits, "turn": bits}
        outputs = {"valid": Out(1), "height": Out(range(search.max_height + 1))}
        super().__init__({name: In(shape) for name, shape in inputs.items()} | outputs)

    def elaborate(self, platform: object) -> Module:
        m, table = Module(), self._search.table[:, 0].reshape(1 << SIZE_BITS, -1)
        cosines = [table_in_logic(table[:, n].tolist(), self.length) for n in range(QUADRANT)]
        cosines = [cosine[:-1] for cosine in cosines]
        adds, phase, turn, ended = self.adds, self.phase, self.turn, []
        for _ in range(self._count):
            [adds] = _registered(m, "adds", adds, reset_less=False)
            phase, turn, *cosines = _registered(m, "operand", phase, turn, *cosines)
            ended.append(self._lane(m, adds, phase[-TWIDDLE_BITS:], cosines))
            phase = (phase - turn)[: len(phase)]
        while len(ended) > 1:
            groups = [ended[n : n + FAN_IN] for n in range(0, len(ended), FAN_IN)]
            ended = [_whichever(m, group, len(ended) == self._count) for group in groups]
        self._length(m, *ended[0])
        return m

    def _lane(
        self, m: Module, adds: Value, twiddle: Value, cosines: Sequence[Value]
    ) -> list[Value]:
        """Whether its sum is whole in this clock, and that sum's two parts."""
        search, index = self._search, twiddle[:-2] ^ twiddle[-2].replicate(TWIDDLE_BITS - 2)
        shape = signed(signed_bits(0, int(search.table.max()) * search.blocks))
        [adding] = _registered(m, "adding", adds, reset_less=False)
        [has_added], parts = _registered(m, "has_added", adding, reset_less=False), []
        for place, negative in ((index, twiddle[-1] ^ twiddle[-2]), (~index, twiddle[-1])):
            size = Array(cosines)[place]
            [term] = _registered(
                m, "term", Cat(size ^ negative.replicate(len(size)), negative).as_signed()
            )
            total = Signal(shape, reset_less=True)
            # The carry in makes the complement a negation.
            following = Cat(1, total).as_signed() + Cat(term[-1], term).as_signed()
            m.d.sync += total.eq(Mux(adding, following[1:], 0))
            parts.append(total[search.shift :])
        return [has_added & ~adding, *parts]

    def _length(self, m: Module, valid: Value, real: Value, imaginary: Value) -> None:
        # What is subtracted is kept inverted, which the logic before it does at no cost.
        first, not_second = _registered(m, "folded", folded(real), ~folded(imaginary))
        swaps, second = ~(first + not_second)[-1], ~not_second
        larger, not_smaller = _registered(
            m, "sorted", Mux(swaps, second, first), ~Mux(swaps, first, second)
        )
        larger, gain = _registered(
            m, "gain", larger, ~(Cat(not_smaller[1:], 1).as_signed() + larger[3:])
        )
        m.d.sync += self.height.eq(Mux(gain[-1], larger, larger + gain[:-1]))
        for _ in range(3):
            [valid] = _registered(m, "valid", valid, reset_less=False)
        m.d.sync += self.valid.eq(valid)


def _whichever(m: Module, group: Sequence[Sequence[Value]], is_first: bool) -> list[Value]:
    """The one sum of the group that has ended, or zeros, a clock later."""
    valid, parts = Cat(one[0] for one in group).any(), []
    for rail in (1, 2):
        either = 0
        for one in group:
            either |= Mux(one[0], one[rail], 0) if is_first else one[rail]
        parts.append(either)
    return [*_registered(m, "valid", valid, reset_less=False), *_registered(m, "ended", *parts)]
