"""The guard: what it measures on the samples, and the flags."""

from amaranth import Cat

from ....model.fixed.limits import ProportionalLimit
from ....model.tone.guard import Guard, SampleMeter
from ...pipeline import arithmetic as a
from ...pipeline.framing import Arrivals, sum_until
from ...pipeline.schedule import Schedule, Timed
from .combiner import CombinerStage
from .estimate import FrameEstimate


def flags(
    arrivals: Arrivals, guard: Guard, frames: int, estimate: FrameEstimate, combiner: CombinerStage
) -> Timed:
    s = arrivals.schedule
    readings = estimate.amplitude, *_meter(arrivals, guard.meter)
    amplitude, deviation, excess = (
        arrivals.sum_over_frames(reading, frames) for reading in readings
    )
    no_signal = [
        a.less(s, amplitude, guard.min_amplitude),
        _beyond(s, deviation, guard.max_deviation, amplitude),
    ]
    if guard.max_amplitude is not None:
        no_signal.append(a.less(s, guard.max_amplitude, amplitude))
    if guard.max_spread is not None:
        no_signal.append(a.less(s, guard.max_spread, combiner.spread()))
    if guard.max_curvature is not None:
        no_signal.append(a.less(s, guard.max_curvature, a.fold(s, combiner.curvature())))
    outside = [a.less(s, combiner.result, guard.band[0]), a.less(s, guard.band[1], combiner.result)]
    if guard.max_detuning is not None and estimate.detuning is not None:
        detuning = arrivals.sum_over_frames(estimate.detuning, frames)
        outside.append(_beyond(s, detuning, guard.max_detuning, amplitude))
    causes = no_signal, outside, [a.less(s, guard.max_excess, excess)]
    bits = [
        s.apply(lambda *bits: Cat(bits).any(), (0, max(b.span[1] for b in any_of)), *any_of)
        for any_of in causes
    ]
    return s.apply(lambda *bits: Cat(bit[0] for bit in bits), (0, 7), *bits)


def _beyond(s: Schedule, value: Timed, share: ProportionalLimit, amplitude: Timed) -> Timed:
    limit = a.weighted_sum(s, [(share.factor, amplitude)], share.shift)
    return a.less(s, a.add(s, limit, share.allowance), value)


def _meter(arrivals: Arrivals, meter: SampleMeter) -> tuple[Timed, Timed]:
    """A frame's deviation and excess."""
    s, count, sample = arrivals.schedule, arrivals.frame - meter.first_sample, arrivals.sample
    if meter.first_sample:
        sample = a.select(s, a.less(s, arrivals.place, meter.first_sample), 0, sample)

    def total(values: Timed) -> Timed:
        return arrivals.total(values, (count * values.span[0], count * values.span[1]))

    size = a.fold(s, sample)
    excess = total(a.clip(s, a.add(s, size, -meter.clip_level), 0, None))
    if not meter.mean_factor:
        return total(size.shifted(-meter.size_shift)), excess
    mean = a.weighted_sum(s, [(meter.mean_factor, total(sample))], meter.mean_shift)
    again = arrivals.in_a_burst(mean.start).skipping(meter.first_sample)
    size = a.fold(s, a.subtract(s, again, s.as_stream(mean, again.start, count)))
    size = size.shifted(-meter.size_shift)
    last, span = size.start + count - 1, (0, count * size.span[1])
    return sum_until(s, size.value, s.during(size.start, count), last, span), excess
