"""A tone core's whole program: frames in, one result out."""

from ....model.tone.design import ToneDesign
from ....model.tone.fft.estimator import Fft
from ....model.tone.mlp.estimator import Mlp
from ....model.tone.phase.estimator import Phase
from ...sequencer import Assembler
from ...sequencer.backend import FrameSource, write_kernel
from ...sequencer.steps import Program
from .fft import FftRoutine
from .mlp import MlpRoutine
from .search import StoredFrameRoutine


def write_program(design: ToneDesign) -> Program:
    p, decimator = Assembler(may_double=design.fit is not None), design.decimator
    source: FrameSource
    match design.estimator:
        case Mlp():
            source = MlpRoutine(p, decimator, design.estimator)
        case Fft() if design.fit is None:
            source = FftRoutine(p, design.estimator)
        case Fft() | Phase():
            source = StoredFrameRoutine(p, decimator.span, design.estimator)
    for _ in range(design.lead_in):
        p.take(p.variable(*decimator.span))
    return write_kernel(p, design.kernel(rolled=True), source)
