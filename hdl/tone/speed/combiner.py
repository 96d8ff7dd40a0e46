"""The combiner. It works out a result after every frame; only the last frame's is given."""

from amaranth import Mux

from ....model.tone.combiner import Combiner, Unwrapping
from ...pipeline import arithmetic as a
from ...pipeline.framing import Arrivals
from ...pipeline.schedule import Timed
from .estimate import FrameEstimate


class CombinerStage:
    def __init__(self, arrivals: Arrivals, combiner: Combiner, estimate: FrameEstimate) -> None:
        self._arrivals, self._s, self._frames = arrivals, arrivals.schedule, combiner.frames
        s, frames = self._s, self._frames
        if combiner.unwrapping and estimate.phase:
            self._term = self._advance(combiner.unwrapping, estimate.frequency, estimate.phase)
            self._first_term = arrivals.in_frame_before(arrivals.first_frame)
            counted = a.select(s, arrivals.first_frame, 0, self._term)
            self._plain = arrivals.sum_over_frames(counted, combiner.growth[0])
            self._ramp = arrivals.sum_over_frames(self._plain, combiner.growth[1])
            parabola = arrivals.sum_over_frames(self._ramp, combiner.growth[2])
            total = a.weighted_sum(s, [(frames + 1, self._ramp), (-2, parabola)])
            total = total.known_within(*(combiner.parabola_sum * end for end in self._term.span))
        else:
            self._term, self._first_term = estimate.frequency, arrivals.first_frame
            total = arrivals.sum_over_frames(estimate.frequency, frames)
        scaled = a.add(
            s, a.weighted_sum(s, [(combiner.scale, total)], combiner.shift), combiner.base
        )
        self.result = a.clip(s, scaled, 0, (1 << (combiner.result_bits - 1)) - 1)

    def _advance(self, unwrapping: Unwrapping, frequency: Timed, phase: Timed) -> Timed:
        s, bits = self._s, unwrapping.phase_bits
        half_turn = 1 << (bits - 1)
        measured = a.subtract(s, phase, self._arrivals.in_frame_before(phase))
        expected = a.weighted_sum(
            s, [(unwrapping.frame, frequency)], unwrapping.frequency_bits - bits
        )
        turns = a.subtract(s, a.add(s, expected, half_turn), measured).shifted(-bits)
        advance = a.add(s, turns.shifted(bits), measured)
        low, high = expected.span
        return a.add(s, advance.known_within(low - half_turn, high + half_turn), -unwrapping.origin)

    def spread(self) -> Timed:
        term, first, running = self._term, self._first_term, self._arrivals.over_frames
        highest = running(term, term.span, lambda kept, new: Mux(new > kept, new, kept), first)
        lowest = running(term, term.span, lambda kept, new: Mux(new < kept, new, kept), first)
        return a.subtract(self._s, highest, lowest)

    def curvature(self) -> Timed:
        return a.weighted_sum(self._s, [(2, self._ramp), (-self._frames, self._plain)])
