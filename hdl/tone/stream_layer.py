"""The network's first layer on a sigma-delta stream, where every product is a multiplexer."""

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...model.blocks.cic import CicDecimator
from ...model.fixed.integers import signed_bits
from ...model.fixed.linear import Linear
from ..lib.cic import Decimator
from ..lib.queues import joined
from ..lib.tables import table_in_logic


class StreamLayer(wiring.Component):
    """A dense layer merged with its CIC decimator, for a stream of -1, 0 and +1.

    Each row gives floor(sum of w[n] x[n] / 2**shift) over a frame's decimated samples x, exactly,
    but sums it on the stream. At order 1 each weight is held for a block of inputs. At order 2 the
    weight ramps from one to the next, which keeps the modulator's shaped noise out.

    It takes an input every clock. `o` gives the frame's decimated samples, for the guard, each 2 *
    order - 1 clocks after its last input. The sums follow the last sample, at one a clock.
    """

    def __init__(self, decimator: CicDecimator, layer: Linear) -> None:
        self._decimator, self._layer = decimator, layer
        bits = max(signed_bits(*span) for span in [decimator.span, *layer.spans(decimator.span)])
        super().__init__(
            {"i": In(stream.Signature(signed(2))), "o": Out(stream.Signature(signed(bits)))}
        )

    def elaborate(self, platform: object) -> Module:
        m, frame = Module(), len(self._layer.weights[0])
        m.submodules.decimator = decimator = Decimator(self._decimator)
        block = Signal(range(frame))
        moves = Signal()
        frame_ends = Signal()
        self._input = decimator.i.payload
        joined(m, self.i, decimator.i)
        m.d.comb += moves.eq(self.i.valid & self.i.ready)
        if self._decimator.tapered:
            self._taper(m, moves, decimator.block_ends)
        m.d.sync += frame_ends.eq(moves & decimator.block_ends & (block == frame - 1))
        with m.If(moves & decimator.block_ends):
            m.d.sync += block.eq(Mux(block == frame - 1, 0, block + 1))

        weights = [self._weight(m, row, block, moves) for row in self._layer.weights]
        sums = [
            self._accumulate(m, row, weight, moves, frame_ends)
            for row, weight in zip(self._layer.weights, weights, strict=True)
        ]
        # A waiting sample stops the input, so `block` still tells which frame it ends.
        self._send(m, decimator.o, sums, is_last_sample=block == 0)
        return m

    def _taper(self, m: Module, moves: Value, block_ends: Value) -> None:
        """Each input becomes its mean with the one before, or 0 at the start of a block."""
        negative = self.i.payload[1]
        was_negative = Signal(reset_less=True)
        follows = Signal()
        with m.If(moves):
            m.d.sync += [was_negative.eq(negative), follows.eq(~block_ends)]
        agrees = follows & (negative == was_negative)
        m.d.comb += self._input.eq(Cat(agrees, agrees & negative))

    def _weight(self, m: Module, row: tuple[int, ...], block: Value, moves: Value) -> Value:
        if self._decimator.order == 1:
            return table_in_logic(row, block)
        ratio = self._decimator.ratio
        weight = Signal(signed(signed_bits(ratio * min(row), ratio * max(row))))
        slopes = [after - before for before, after in zip(row, [*row[1:], 0], strict=True)]
        with m.If(moves):
            m.d.sync += weight.eq(weight + table_in_logic(slopes, block))
        return weight

    def _accumulate(
        self, m: Module, row: tuple[int, ...], weight: Value, moves: Value, frame_ends: Value
    ) -> Value:
        gain, negative = self._decimator.span[1], self._input[1]
        term = Signal(weight.shape())
        carry = Signal()
        reach, shift, start = gain * sum(map(abs, row)), self._layer.shift, 0
        if not (self._decimator.ternary or self._decimator.tapered) and shift > 0:
            # +w or -w is 2w or 0, less w. The sum of all the -w is known, so it is the start,
            # and a flip-flop's own reset makes the choice.
            reach, shift, start = (reach + 1) >> 1, shift - 1, (-gain * sum(row)) >> 1
            m.d.sync += term.eq(Mux(moves & ~negative, weight, 0))
        else:
            m.d.sync += term.eq(Mux(moves & self._input[0], Mux(negative, ~weight, weight), 0))
            m.d.sync += carry.eq(moves & negative)
        total = Signal(signed(signed_bits(-reach, reach)), init=start)
        result = Signal.like(total, reset_less=True)
        summed = total + term + carry
        m.d.sync += total.eq(Mux(frame_ends, start, summed))
        with m.If(frame_ends):
            m.d.sync += result.eq(summed)
        return result.shift_right(shift)

    def _send(
        self, m: Module, samples: stream.Interface, sums: list[Value], is_last_sample: Value
    ) -> None:
        turn = Signal(range(len(sums) + 1))
        word = samples.payload
        for number, total in enumerate(sums, 1):
            word = Mux(turn == number, total, word)
        m.d.comb += [
            samples.ready.eq(self.o.ready & (turn == 0)),
            self.o.valid.eq(samples.valid | (turn != 0)),
            self.o.payload.eq(word),
        ]
        with m.If(self.o.valid & self.o.ready & ((turn != 0) | is_last_sample)):
            m.d.sync += turn.eq(Mux(turn == len(sums), 0, turn + 1))
