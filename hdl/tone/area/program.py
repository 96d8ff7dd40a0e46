"""A tone core's whole program: frames in, one result out."""

import numpy as np

from ....model.tone.design import ToneDesign
from ....model.tone.frames.windows import WindowedDesign
from ....model.tone.mixer import Mixer
from ....model.tone.mlp.estimator import Mlp
from ...sequencer import Assembler, assemble
from ...sequencer.backend import FrameSource, write_kernel
from ...sequencer.history import HistoryWriter
from ...sequencer.steps import Program
from .fft import FftRoutine
from .mlp import MlpRoutine
from .search import SearchedFrame, StoredFrame

# A longer frame costs less in a queue of its own.
MAX_INBOX_FRAME = 128


def has_inbox(design: WindowedDesign) -> bool:
    """Whether its frames can arrive in the sequencer's own memory while it works."""
    return design.frame < MAX_INBOX_FRAME and not design.lead_in


def write_program(
    design: WindowedDesign,
    fresh_frames: int = 0,
    inbox: bool = False,
) -> Program:
    """With `fresh_frames` for each result, it takes them singly: see `HistoryWriter`."""
    kernel, rails = design.kernel(rolled=True), 1 + design.decimator.is_complex

    def write(p: Assembler) -> Program:
        source = _source(p, design)
        if fresh_frames:
            silence = np.zeros((design.samples_per_result, *design.input.shape), np.int64)
            writer = HistoryWriter(p, kernel, source, design.input.channels)
            return writer.shared_program(rails, fresh_frames, design.measure(silence))
        for _ in range(design.lead_in * rails):
            p.take(p.variable(*design.decimator.span))
        return write_kernel(p, kernel, source, inbox)

    return assemble(write)


def _source(p: Assembler, design: WindowedDesign) -> FrameSource:
    if not isinstance(design, ToneDesign):
        return StoredFrame(p, design.decimator, design.frame)
    decimator, estimator = design.decimator, design.estimator
    if isinstance(estimator, Mlp):
        return MlpRoutine(p, decimator, estimator)
    assert not isinstance(estimator, Mixer)
    if (fft := estimator.measurement) is None:
        return StoredFrame(p, decimator, design.frame)
    return SearchedFrame(p, decimator, estimator, fft) if design.fit else FftRoutine(p, fft)
