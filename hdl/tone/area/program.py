"""A tone core's whole program: frames in, one result out."""

import numpy as np

from ....model.tone.design import ToneDesign
from ....model.tone.mlp.estimator import Mlp
from ....model.tone.phase.estimator import Phase
from ....model.tone.windows import WindowedDesign
from ...sequencer import Assembler
from ...sequencer.backend import FrameSource, write_kernel
from ...sequencer.history import HistoryWriter
from ...sequencer.steps import Program
from .fft import FftRoutine
from .mlp import MlpRoutine
from .search import SearchedFrame, StoredFrame


def write_program(design: WindowedDesign, keeps_history: bool = False) -> Program:
    """With `keeps_history` it takes one frame at a time, of any channel: see `HistoryWriter`."""
    p, decimator = (
        Assembler(may_double=not isinstance(design, ToneDesign) or bool(design.fit)),
        design.decimator,
    )
    source, rails, kernel = _source(p, design), 1 + decimator.is_complex, design.kernel(rolled=True)
    if keeps_history:
        silence = np.zeros((design.samples_per_result, *design.input.shape), np.int64)
        writer = HistoryWriter(p, kernel, source, design.input.channels)
        return writer.shared_program(rails, design.measure(silence))
    for _ in range(design.lead_in * rails):
        p.take(p.variable(*decimator.span))
    return write_kernel(p, kernel, source)


def _source(p: Assembler, design: WindowedDesign) -> FrameSource:
    if not isinstance(design, ToneDesign):
        return StoredFrame(p, design.decimator, design.frame)
    decimator, estimator = design.decimator, design.estimator
    if isinstance(estimator, Mlp):
        return MlpRoutine(p, decimator, estimator)
    fft = estimator.search if isinstance(estimator, Phase) else estimator
    if fft is None:
        return StoredFrame(p, decimator, design.frame)
    return SearchedFrame(p, decimator, estimator, fft) if design.fit else FftRoutine(p, fft)
