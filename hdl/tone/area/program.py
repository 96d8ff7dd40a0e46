"""A core's whole program: frames in, one result out."""

from contextlib import nullcontext

from ....model.core.design import WORD_BITS
from ....model.tone.design import ToneDesign
from ....model.tone.fft.estimator import Fft
from ....model.tone.mlp.estimator import Mlp
from ...sequencer import Assembler
from ...sequencer.steps import Program
from .combiner import CombinerRoutine
from .fft import FftRoutine
from .guard import GuardRoutine
from .mlp import MlpRoutine
from .routine import Routine


def write_program(design: ToneDesign) -> Program:
    p, frames = Assembler(), design.combiner.frames
    estimator = _routine(p, design)
    for _ in range(design.lead_in):
        p.take(p.variable(0, 0))
    guard = GuardRoutine(p, design.guard, design.estimator.frame, frames)
    combiner = CombinerRoutine(p, design.combiner)
    with p.repeat(frames) if frames > 1 else nullcontext() as counter:
        estimator.take_frame()
        guard.watch_samples(estimator)
        estimate = estimator.estimate()
        guard.add_frame(estimate)
        combiner.add_frame(estimate, counter)
    result = combiner.result()
    guard.raise_flags(combiner, result)
    return p.load(result).finish(WORD_BITS - design.combiner.result_bits)


def _routine(p: Assembler, design: ToneDesign) -> Routine:
    match design.estimator:
        case Mlp():
            return MlpRoutine(p, design.decimator, design.estimator)
        case Fft():
            return FftRoutine(p, design.decimator, design.estimator)
