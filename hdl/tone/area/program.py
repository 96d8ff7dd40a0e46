"""A tone core's whole program: frames in, one result out."""

from ....model.tone.design import ToneDesign
from ....model.tone.fft.estimator import Fft
from ....model.tone.mlp.estimator import Mlp
from ...sequencer import Assembler
from ...sequencer.backend import FrameSource, write_kernel
from ...sequencer.steps import Program
from .fft import FftRoutine
from .mlp import MlpRoutine


def write_program(design: ToneDesign) -> Program:
    p, decimator = Assembler(), design.decimator
    source: FrameSource
    match design.estimator:
        case Mlp():
            source = MlpRoutine(p, decimator, design.estimator)
        case Fft():
            source = FftRoutine(p, design.estimator)
    for _ in range(design.lead_in):
        p.take(p.variable(*decimator.span))
    return write_kernel(p, design.kernel(), source)
