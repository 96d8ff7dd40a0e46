"""From a stream of samples to a stream of results, at a sample every clock."""

from ....model.tone.design import ToneDesign
from ....model.tone.fft.estimator import Fft
from ....model.tone.mlp.estimator import Mlp
from ....model.tone.phase.estimator import Phase
from ...pipeline.framing import Arrivals, WordFraming
from ...pipeline.machine import Pipeline
from ...pipeline.schedule import Timed
from ..front_end import front_end
from . import fft, mlp


def can_be_pipelined(design: ToneDesign) -> bool:
    """A padded transform has no time, and a fit of more than a steady, real tone has no room."""
    is_padded = isinstance(design.estimator, Phase) and design.estimator.is_padded
    return not (is_padded or design.decimator.is_complex) and (
        not design.fit or design.fit.is_plain
    )


def speed_datapath(design: ToneDesign, dsp: bool) -> Pipeline:
    decimator, estimator = design.decimator, design.estimator
    framing = WordFraming(
        sample_span=decimator.span,
        frame=estimator.frame,
        frames=design.combiner.frames,
        interval=estimator.frame * decimator.ratio,
        lead_in=design.lead_in,
        extra_words=design.extra_words,
    )

    def measure(arrivals: Arrivals) -> dict[str, Timed]:
        match estimator:
            case Mlp():
                return mlp.measure(arrivals, decimator, estimator)
            case Fft():
                return fft.measure(arrivals, estimator)
            case Phase():
                return fft.measure(arrivals, estimator.search) if estimator.search else {}

    return Pipeline(front_end(design), framing, measure, design.kernel(), dsp)
