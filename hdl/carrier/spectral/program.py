"""The programs of a spectral core's tuner and verdict, whose inputs all arrive as words."""

from collections.abc import Mapping
from dataclasses import replace

from amaranth import Shape, signed

from ....model.carrier.spectral.design import TUNERS_FLAGS, TUNERS_WORDS, SpectralDesign
from ....model.carrier.spectral.pace import PROGRAM_CLOCKS
from ....model.carrier.spectral.verdict import TONES_STAGE
from ....model.fixed.integers import signed_bits
from ....model.fixed.kernel import Kernel
from ....model.fixed.spans import Span, union
from ....model.fixed.values import Value
from ...sequencer import Assembler, Cell, assemble
from ...sequencer.backend import FrameSource, KernelWriter, Words, program_for, write_kernel
from ...sequencer.steps import Program

MIXER_WORDS = TUNERS_WORDS[:2]
LONG_PROGRAM = 1024


def word_for(spans: Mapping[str, Span]) -> Shape:
    return signed(signed_bits(*union(*spans.values())))


def joint_program(design: SpectralDesign) -> Program:
    """The tuner and the verdict in turn. Each frame's `MIXER_WORDS` are put before any others."""
    kernel = design.kernel(True)
    program = assemble(lambda p: write_kernel(p, kernel, _TunedWords(p, design)), may_double=False)
    # Packing so long a program takes some forty LUTs for each block that it saves.
    return replace(program, spares_logic=len(program.steps) > LONG_PROGRAM)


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


def verdict_programs(design: SpectralDesign) -> list[Program]:
    """For a core whose stages each have a frame in hand.

    Where one would take too long, another goes ahead of it and reads FSK's tones. Both take the
    second pass's words, and the verdict then takes the other's results before the lines.
    """
    kernel, spans = design.kernel(True), design.word_spans
    whole = program_for(kernel, spans)
    if whole.clocks <= max(PROGRAM_CLOCKS, design.centring.frame) or not design.tone_reader:
        return [whole]
    graph, tones = kernel.graph(), Kernel(frame=1, rolled=True)
    given: dict[Value, Value] = {}
    for value in graph.order:
        if value.stage == TONES_STAGE and any(
            u.stage != TONES_STAGE for u in graph.users[value] if u
        ):
            tones.give(name := f"tones_{len(given)}", tones.last(value), 1)
            given[value] = kernel.input(name, value.span)
    early = design.sum_spans | design.tuned_spans
    first = program_for(tones, early)
    for value in graph.order:
        value.operands = tuple(given.get(each, each) for each in value.operands)
    return [first, program_for(kernel, early | tones.output_spans | spans)]
