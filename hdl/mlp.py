"""The MLP as a sequencer program: a step for each signed digit of each weight."""

from ..model.cores.mlp import Layer, Mlp
from .sequencer import Assembler, Cell
from .sequencer.routines import at_least, at_most, weighted_sum


def estimate(p: Assembler, mlp: Mlp, sample_span: tuple[int, int]) -> None:
    """Take a frame and leave its frequency in the accumulator."""
    samples = p.variable(*sample_span, length=mlp.frame)
    values = [samples[n] for n in range(mlp.frame)]
    for sample in values:
        p.take(sample)
    tanh = _Tanh(p, mlp.tanh)
    *hidden, output = mlp.layers
    for layer in hidden:
        values = [tanh.apply(_neuron(p, layer, row, values)) for row in range(len(layer.bias))]
    at_most(at_least(_neuron(p, output, 0, values), 0), (1 << (mlp.result_bits - 1)) - 1)


def _neuron(p: Assembler, layer: Layer, row: int, inputs: list[Cell]) -> Assembler:
    terms = zip(layer.weights[row], inputs, strict=True)
    return weighted_sum(p, terms, layer.shift).add(layer.bias[row])


class _Tanh:
    """The table is stored backwards, so that rectifying the distance to its end saturates it."""

    def __init__(self, p: Assembler, half: tuple[int, ...]) -> None:
        self._length = len(half)
        self._table = p.table(half[::-1])
        self._pointer = p.variable(0, self._table.address + len(half) - 1)

    def apply(self, p: Assembler) -> Cell:
        p.fold().subtract(self._length).complement().rectify()
        p.add(self._table.address).store(self._pointer)
        return p.load(self._table.via(self._pointer)).unfold().keep()
