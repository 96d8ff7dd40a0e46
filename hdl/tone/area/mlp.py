"""The MLP as a sequencer program: a step for each signed digit of each weight."""

from collections.abc import Iterator

from ....model.blocks.cic import CicDecimator
from ....model.fixed.linear import Linear
from ....model.fixed.spans import union
from ....model.fixed.stages import stage
from ....model.tone.mlp.estimator import Mlp, pair_radius
from ...sequencer import Assembler, Cell
from ...sequencer.backend import FrameSource
from ...sequencer.routines import polar, proper_fraction, weighted_sum


class MlpRoutine(FrameSource):
    """`Mlp.measure` as steps of one clock each, with the same integers.

    Each layer is floor(W x / 2**shift) + b, by shifts and additions, and tanh is a table. A frame
    takes about a step for each canonical signed digit of each weight, and those of the probes'
    CORDIC and of gain control. The work starts once the whole frame is in memory.
    """

    def __init__(self, p: Assembler, decimator: CicDecimator, mlp: Mlp) -> None:
        self._p, self._mlp, self._decimator = p, mlp, decimator
        arrays = [p.variable(*decimator.span, mlp.frame) for _ in range(1 + mlp.is_complex)]
        self._rails = [[array[n] for array in arrays] for n in range(mlp.frame)]
        self._samples = [cell for rails in self._rails for cell in rails]
        self.stored = self._rails[decimator.skipped]
        spans = mlp.on_samples.spans(decimator.span) if decimator.on_stream else []
        sums = [p.variable(*union(*spans), len(spans))] * len(spans) if spans else []
        self._stream_sums = [array[n].known_within(*spans[n]) for n, array in enumerate(sums)]

    def take_frame(self) -> None:
        for cell in self.arrivals():
            self._p.take(cell)

    def arrivals(self) -> list[Cell]:
        return self._samples + self._stream_sums

    def samples(self) -> Iterator[list[Cell]]:
        p, counted = self._p, self._rails[self._decimator.skipped :]
        if not p.style.is_cramped:
            yield from counted
            return
        with p.repeat(len(counted)) as counter:
            yield [rail.via(p.load(counter).add(rail.array.stop).keep()) for rail in self.stored]

    def measure(self) -> dict[str, Cell]:
        p, mlp, probes = self._p, self._mlp, self._mlp.probes
        measured = dict(zip(("amplitude", "phase"), self._polar(probes.filters), strict=False))
        if probes.notch:
            measured["detuning"] = self._polar(probes.notch)[0]

        tanh = _Tanh(p, mlp.tanh)
        first, second, output = mlp.layers
        with stage("first layer"):
            sums = zip(self._first_sums(measured["amplitude"]), first.bias, strict=True)
            hidden = [tanh.apply(value.add(bias)) for value, bias in sums]
        with stage("second layer"):
            sums = zip(_sums(p, second, hidden), second.bias, strict=True)
            hidden = [tanh.apply(value.add(bias)) for value, bias in sums]
        with stage("output layer"):
            return measured | {"output": next(_sums(p, output, hidden)).add(output.bias[0]).keep()}

    def _first_sums(self, amplitude: Cell) -> Iterator[Assembler]:
        p, mlp, gain = self._p, self._mlp, self._mlp.gain
        sums: Iterator[Assembler]
        if self._decimator.on_stream:
            sums = (p.load(cell) for cell in self._stream_sums)
        else:
            sums = _sums(p, mlp.on_samples, self._samples)
        if mlp.counters:
            sums = _sums(p, mlp.layers[0], self._stream_sums or [value.keep() for value in sums])
        if gain is None:
            return sums
        factor = proper_fraction(p, gain.reference, amplitude, gain.bits).keep()
        return (p.multiply(value.keep(), factor, gain.bits) for value in sums)

    def _strongest(self, filters: Linear) -> list[Cell]:
        p = self._p
        sums = [value.keep() for value in _sums(p, filters, self._samples)]
        if len(sums) == 2:
            return sums
        limit = max(max(-cell.low, cell.high) for cell in sums)
        best = [p.declare(cell, -limit, limit) for cell in sums[:2]]
        size, best_size = p.variable(0, 2 * limit), p.variable(0, 2 * limit)
        for start in range(0, len(sums), 2):
            first_half = size.known_within(0, limit)
            p.load(sums[start]).magnitude().store(first_half)
            p.load(sums[start + 1]).magnitude().add(first_half).store(size if start else best_size)
            if start:
                p.load(best_size).subtract(size).fold()
                for source, target in zip([size, *sums[start:]], [best_size, *best], strict=False):
                    p.load(source).store_if_folded(target)
        return best

    @stage("probes")
    def _polar(self, filters: Linear) -> list[Cell]:
        real, imaginary = self._strongest(filters)
        radius = pair_radius(filters, self._decimator.span)
        return polar(self._p, self._mlp.probes.cordic, real, imaginary, radius)


def _sums(p: Assembler, linear: Linear, inputs: list[Cell]) -> Iterator[Assembler]:
    """Leaves each row's sum in the accumulator in turn."""
    for row in linear.weights:
        yield weighted_sum(p, zip(row, inputs, strict=True), linear.shift)


class _Tanh:
    """The table is stored backwards, so that rectifying the distance to its end saturates it."""

    def __init__(self, p: Assembler, half: tuple[int, ...]) -> None:
        self._length = len(half)
        self._table = p.table(half[::-1])
        self._pointer = p.variable(0, self._table.address + len(half) - 1)

    @stage("tanh")
    def apply(self, p: Assembler) -> Cell:
        p.fold().subtract(self._length).complement().rectify()
        p.add(self._table.address).store(self._pointer)
        return p.load(self._table.via(self._pointer)).unfold().keep()
