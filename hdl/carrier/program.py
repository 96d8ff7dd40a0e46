"""The sequencer's steps from the lags' sums to a result and its flags."""

from collections.abc import Sequence

from ...model.carrier.autocorr import INDEX_BITS
from ...model.carrier.design import CarrierDesign
from ...model.core.design import WORD_BITS
from ...model.core.flags import Flag
from ..sequencer import Assembler, Cell
from ..sequencer.routines import at_most, polar, proper_fraction, weighted_sum
from ..sequencer.steps import Program


class CarrierProgram:
    def __init__(self, design: CarrierDesign) -> None:
        self._p, self._design, self._estimator = Assembler(), design, design.estimator

    def written(self) -> Program:
        p, design = self._p, self._design
        lengths, angles = self._vectors()
        clipped = p.variable(0, design.samples_per_result >> design.clipped_shift)
        p.take(clipped)
        self._coherence = proper_fraction(
            p, lengths[1], lengths[0], INDEX_BITS, unrolled=True
        ).keep()
        frequency, evidence = self._read(lengths, angles)
        estimate = self._from_the_network() if design.network else frequency
        self._raise_flags(frequency, estimate, lengths[0], evidence, clipped)
        return self._within_reach(estimate).finish(WORD_BITS - self._estimator.cordic.phase_bits)

    def _vectors(self) -> tuple[Cell, Cell]:
        p, cordic, count = self._p, self._estimator.cordic, len(self._estimator.lags)
        low, high = self._design.correlator.span(self._design.samples_per_result)
        real, imaginary, pointer = p.variable(low, high), p.variable(low, high), p.variable(0, 0)
        with p.repeat(count) as counter:
            p.take(real).take(imaginary)
            arrays = []
            for cell in polar(p, cordic, real, imaginary, high + 2, unrolled=True):
                arrays.append(p.variable(*cell.span, count))
                p.load(counter).add(arrays[-1].address + count).store(p.declare(pointer, *p.span))
                p.load(cell).store(arrays[-1].via(pointer))
        return arrays[0], arrays[1]

    def _read(self, lengths: Cell, angles: Cell) -> tuple[Cell, Cell]:
        p, estimator = self._p, self._estimator
        p.load(angles[1]).subtract(angles[0])
        frequency = self._wrapped()
        evidence = p.load(lengths[1]).halve().keep()
        row = weighted_sum(p, [(1 << INDEX_BITS, self._coherence)]).keep()
        for n, gains in enumerate(estimator.gains, 2):
            weighted_sum(p, [(1, angles[n]), (-1, angles[0]), (-estimator.lags[n], frequency)])
            miss = self._wrapped()
            proper_fraction(p, lengths[n], lengths[1], INDEX_BITS, unrolled=True).add(row)
            gain = self._entry(gains)
            most = (estimator.half_turn * max(gains) >> estimator.gain_bits) + 1
            p.multiply(miss, gain, estimator.gain_bits).known_within(-most, most)
            frequency = p.add(frequency).keep()
            p.load(miss).magnitude().complement().add(estimator.half_turn // 2).fold()
            p.load(lengths[n]).unfold()
            evidence = (p if n == 2 else p.rectify()).add(evidence).keep()
        p.load(frequency)
        return self._wrapped(), evidence

    def _wrapped(self) -> Cell:
        """The accumulator's angle, less whole turns."""
        p, half = self._p, self._estimator.half_turn
        turn = 2 * half
        rest = p.add(half - (p.span[0] + half) // turn * turn).keep()
        rest = p.declare(rest, 0, max(rest.high, turn - 1))
        for place in reversed(range((rest.high // turn).bit_length())):
            p.load(rest).subtract(turn << place).complement().fold().store_if_folded(rest)
        return p.load(rest).known_within(0, turn - 1).subtract(half).keep()

    def _entry(self, values: Sequence[int]) -> Cell:
        """The one that the accumulator numbers."""
        table = self._p.table(values)
        return table.via(self._p.add(table.address).keep())

    def _by_coherence(self, values: Sequence[int]) -> Cell:
        self._p.load(self._coherence)
        return self._entry(values)

    def _from_the_network(self) -> Cell:
        p, network = self._p, self._design.network
        assert network is not None
        total = p.variable(*network.total_span(self._design.samples_per_result))
        p.take(total)
        return weighted_sum(p, [(network.scale, total)], network.shift).add(network.base).keep()

    def _raise_flags(
        self, frequency: Cell, estimate: Cell, power: Cell, evidence: Cell, clipped: Cell
    ) -> None:
        p, guard = self._p, self._design.guard
        p.load(power).subtract(guard.min_power).flag_if_negative(Flag.NO_SIGNAL)
        weighted_sum(p, [(guard.min_evidence.factor, power)], guard.min_evidence.shift)
        p.complement().add(1).add(evidence).flag_if_negative(Flag.NO_SIGNAL)
        if guard.max_disagreement:
            disagreement = self._by_coherence(guard.max_disagreement)
            p.load(estimate).subtract(frequency).magnitude().complement().add(1).add(disagreement)
            p.flag_if_negative(Flag.NO_SIGNAL)
        margin = self._by_coherence(guard.margins)
        p.load(frequency).subtract(guard.band[0]).add(margin).flag_if_negative(Flag.OUT_OF_BAND)
        p.load(guard.band[1]).add(margin).subtract(frequency).flag_if_negative(Flag.OUT_OF_BAND)
        p.load(guard.max_clipped).subtract(clipped).flag_if_negative(Flag.CLIPPED)

    def _within_reach(self, estimate: Cell) -> Assembler:
        p, guard, half = self._p, self._design.guard, self._estimator.half_turn
        low = self._by_coherence([max(guard.band[0] - each, -half) for each in guard.clamp_margins])
        high = self._by_coherence(
            [min(guard.band[1] + each, half - 1) for each in guard.clamp_margins]
        )
        return at_most(p.load(estimate).subtract(low).rectify().add(low), high)
