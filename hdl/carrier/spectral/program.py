"""The programs of a spectral core's tuner and verdict, whose inputs all arrive as words."""

from collections.abc import Mapping

from amaranth import Shape, signed

from ....model.carrier.spectral.design import TUNERS_FLAGS, TUNERS_WORDS, SpectralDesign
from ....model.fixed.integers import signed_bits
from ....model.fixed.spans import Span, union
from ...sequencer import Assembler, Cell, assemble
from ...sequencer.backend import FrameSource, KernelWriter, Words, write_kernel
from ...sequencer.steps import Program

MIXER_WORDS = TUNERS_WORDS[:2]


def word_for(spans: Mapping[str, Span]) -> Shape:
    return signed(signed_bits(*union(*spans.values())))


def joint_program(design: SpectralDesign) -> Program:
    """The tuner and the verdict in turn. Each frame's `MIXER_WORDS` are put before any others."""
    kernel = design.kernel(True)
    return assemble(lambda p: write_kernel(p, kernel, _TunedWords(p, design)), may_double=False)


class _TunedWords(FrameSource):
    def __init__(self, p: Assembler, design: SpectralDesign) -> None:
        self._p, self._design = p, design

    def measure(self) -> dict[str, Cell]:
        p, design, tuner = self._p, self._design, self._design.named_kernel("rolled tuner")
        words, flags = KernelWriter(p, tuner, Words(p, design.tuner.word_spans)).as_a_routine()
        cells = dict(zip(TUNERS_WORDS, words, strict=True))
        cells |= {name: flags.get(flag) or p.cell(0) for name, flag in TUNERS_FLAGS.items()}
        for name in MIXER_WORDS:
            p.load(cells[name]).put()
        return cells | Words(p, design.sum_spans | design.all_line_spans).measure()
