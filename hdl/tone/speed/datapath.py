"""Each tone method's measurement as logic of its own, for the engines that take it that way."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from amaranth import Module, signed, unsigned
from amaranth.hdl import Fragment
from amaranth.lib import stream, wiring

from ....model.fixed.integers import signed_bits
from ....model.tone.design import ToneDesign
from ....model.tone.fft.estimator import Fft
from ....model.tone.frames.windows import WindowedDesign
from ....model.tone.mlp.estimator import Mlp
from ...engine.cut import Assistant, Frames, Measurer
from ...lib.queues import Fifo, Serialiser, Series
from ...pipeline.framing import Arrivals, WordFraming, count_arrivals
from ...pipeline.machine import Pipeline
from ...pipeline.schedule import Fabric, Schedule, Timed, shape_for
from ..area.fft import FftRoutine
from ..area.mlp import MlpRoutine
from ..front_end import front_end, unshifted_front_end
from . import fft, mlp
from .serial import SerialFft, serial_clocks


def _measurement(design: WindowedDesign) -> Mlp | Fft | None:
    return design.estimator.measurement if isinstance(design, ToneDesign) else None


def can_be_pipelined(design: WindowedDesign) -> bool:
    """A padded transform has no time, and a fit of more than a steady, real tone has no room."""
    if not isinstance(design, ToneDesign) or design.decimator.is_complex:
        return False
    return _is_within_the_frame(design) and (not design.fit or design.fit.is_plain)


def _is_within_the_frame(design: WindowedDesign) -> bool:
    measurement = _measurement(design)
    return measurement is None or measurement.frame <= design.frame


def _at_full_rate(design: WindowedDesign, arrivals: Arrivals) -> dict[str, Timed]:
    measurement = _measurement(design)
    if isinstance(measurement, Mlp):
        return mlp.measure(arrivals, design.decimator, measurement)
    return fft.measure(arrivals, measurement) if measurement else {}


def speed_datapath(design: WindowedDesign, fabric: Fabric) -> Pipeline:
    framing = WordFraming(
        sample_span=design.decimator.span,
        frame=design.frame,
        frames=design.frames,
        interval=design.frame * design.decimator.ratio,
        lead_in=design.lead_in,
        extra_words=design.extra_words,
    )
    return Pipeline(
        front_end(design), framing, partial(_at_full_rate, design), design.kernel(), fabric
    )


def ways_to_measure(design: WindowedDesign, fabric: Fabric) -> list[Frames]:
    """For an engine that is cut at the sample rate, from the smallest. It may have none."""
    measurement, rails = _measurement(design), 1 + design.decimator.is_complex
    front, zeros = unshifted_front_end(design)
    # Amaranth warns of a component that is never elaborated.
    Fragment.get(front, None)
    half = 1 << len(front.o.payload) // rails - 1
    frames = Frames((-half, half - 1), rails, design.lead_in, design.extra_words)
    frames = frames._replace(zeros=zeros, period=design.window_length * design.decimator.ratio)
    if measurement is None or not _is_within_the_frame(design):
        return [frames] * (measurement is None)
    ways = []
    if isinstance(measurement, Fft):

        def in_place(s: Schedule, rails: Sequence[Timed]) -> dict[str, Timed]:
            samples = [rail.known_within(*design.decimator.span) for rail in rails]
            return fft.measure_in_place(s, samples, measurement)

        serial = Assistant(
            partial(SerialFft, measurement, fabric),
            *(measurement.frame, serial_clocks(measurement)),
            lambda p: FftRoutine(p, measurement, is_given=True),
        )
        ways.append(frames._replace(assistant=serial))
        ways.append(
            frames._replace(measurer=Measurer(in_place, fft.clocks_in_place(measurement, fabric)))
        )
    elif design.kernel().graph().carried:
        # The sequencer runs the network itself, on words that wait for it in a queue.
        words, part = design.frame + design.extra_words, signed(signed_bits(-half << zeros, 0))

        def queue() -> wiring.Component:
            if rails == 1:
                return Fifo(part, words)
            return Series(queue=Fifo(unsigned(2 * part.width), words), rails=Serialiser(part))

        routine = partial(MlpRoutine, decimator=design.decimator, mlp=measurement)
        ways.append(frames._replace(assistant=Assistant(queue, words, 0, routine)))
    if rails == 1:
        parallel = Measurer(partial(_from_a_burst, design), design.frame, is_parallel=True)
        ways.append(frames._replace(measurer=parallel))
    return ways


def _from_a_burst(design: WindowedDesign, s: Schedule, rails: Sequence[Timed]) -> dict[str, Timed]:
    """The pipeline's own measurement, whose times count from a frame's last word."""
    [burst], length = rails, design.frame + design.extra_words
    words = stream.Signature(shape_for(burst.span)).create()
    s.m.submodules.measurer = m = Module()
    m.d.comb += [words.payload.eq(burst.value), words.valid.eq(s.during(burst.start, length))]
    framing = WordFraming(design.decimator.span, design.frame, 1, length, 0, design.extra_words)
    arrivals, offset = count_arrivals(m, words, framing, s.fabric), burst.start + length
    kept = {n: arrivals.schedule.kept(one) for n, one in _at_full_rate(design, arrivals).items()}
    return {
        name: replace(one, start=one.start + offset, end=(one.end or 0) + offset, register=None)
        for name, one in kept.items()
    }
