"""The combiner's steps: the mean of frequencies, or the slope of unwrapped phases."""

from ....model.tone.combiner import Combiner, Unwrapping
from ...sequencer import Assembler, Cell
from ...sequencer.routines import Total, at_least, at_most, weighted_sum
from .routine import FrameEstimate


class CombinerRoutine:
    def __init__(self, p: Assembler, combiner: Combiner) -> None:
        self._p, self._combiner = p, combiner
        self._totals = [Total(p, count) for count in combiner.growth if combiner.frames > 1]
        self._highest, self._lowest = p.variable(0, 0), p.variable(0, 0)

    def add_frame(self, estimate: FrameEstimate, counter: Cell | None) -> None:
        """`counter` runs from -frames up to -1, and is None where there is one frame."""
        p, frames, unwrapping = self._p, self._combiner.frames, self._combiner.unwrapping
        if counter is None:
            self._term = estimate.frequency
        elif unwrapping is None or estimate.phase is None:
            self._add_term(estimate.frequency, counter, frames)
        else:
            earlier = p.variable(*estimate.phase.span)
            p.load(counter).add(frames - 1)
            with p.unless_negative():
                advance = self._advance(unwrapping, estimate.frequency, estimate.phase, earlier)
                self._add_term(advance, counter, frames - 1)
            p.load(estimate.phase).store(earlier)

    def _advance(self, unwrapping: Unwrapping, frequency: Cell, phase: Cell, earlier: Cell) -> Cell:
        p, bits = self._p, unwrapping.phase_bits
        measured = p.load(phase).subtract(earlier).keep()
        shift, half_turn = unwrapping.frequency_bits - bits, 1 << (bits - 1)
        low, high = weighted_sum(p, [(unwrapping.frame, frequency)], shift).span
        turns = p.add(half_turn).subtract(measured).halve(bits).keep()
        weighted_sum(p, [(1 << bits, turns), (1, measured)])
        return p.known_within(low - half_turn, high + half_turn).subtract(unwrapping.origin).keep()

    def _add_term(self, term: Cell, counter: Cell, count: int) -> None:
        p = self._p
        self._term = term
        p.load(term)
        for total in self._totals:
            total.add()
        highest = self._highest = p.declare(self._highest, *term.span)
        lowest = self._lowest = p.declare(self._lowest, *term.span)
        p.load(counter).add(count - 1).fold()
        p.load(term).store_if_folded(highest).store_if_folded(lowest)
        p.subtract(lowest).fold().load(term).store_if_folded(lowest)
        p.load(highest).subtract(term).fold().load(term).store_if_folded(highest)

    def spread(self) -> Assembler:
        return self._p.load(self._highest).subtract(self._lowest)

    def curvature(self) -> Assembler:
        plain, ramp, _ = (total.cell for total in self._totals)
        return weighted_sum(self._p, [(2, ramp), (-self._combiner.frames, plain)])

    def result(self) -> Cell:
        p, combiner = self._p, self._combiner
        total = self._totals[0].cell if self._totals else self._term
        if combiner.unwrapping:
            _, ramp, parabola = (each.cell for each in self._totals)
            weighted_sum(p, [(combiner.frames + 1, ramp), (-2, parabola)])
            total = p.known_within(*(combiner.parabola_sum * end for end in self._term.span)).keep()
        elif (combiner.scale, combiner.shift, combiner.base) == (1, 0, 0) and total.low >= 0:
            return total
        weighted_sum(p, [(combiner.scale, total)], combiner.shift).add(combiner.base)
        return at_most(at_least(p, 0), (1 << (combiner.result_bits - 1)) - 1).keep()
