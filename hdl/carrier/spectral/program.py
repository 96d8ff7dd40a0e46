"""A sequencer for a kernel whose inputs all arrive as words."""

from collections.abc import Mapping

from amaranth import Shape, signed

from ....model.fixed.integers import signed_bits
from ....model.fixed.kernel import Kernel
from ....model.fixed.spans import Span, union
from ...sequencer import Assembler, Cell
from ...sequencer.backend import FrameSource, write_kernel
from ...sequencer.steps import Program


def word_for(spans: Mapping[str, Span]) -> Shape:
    return signed(signed_bits(*union(*spans.values())))


def program_for(kernel: Kernel, spans: Mapping[str, Span], is_hurried: bool) -> Program:
    p = Assembler(may_double=is_hurried, is_hurried=is_hurried)
    return write_kernel(p, kernel, _Words(p, spans))


class _Words(FrameSource):
    def __init__(self, p: Assembler, spans: Mapping[str, Span]) -> None:
        self._p, self._spans = p, spans

    def measure(self) -> dict[str, Cell]:
        cells = {name: self._p.variable(*span) for name, span in self._spans.items()}
        for cell in cells.values():
            self._p.take(cell)
        return cells
