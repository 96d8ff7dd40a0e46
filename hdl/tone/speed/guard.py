"""The guard: what it measures on the samples, and the flags."""

from amaranth import Cat

from ....model.fixed.limits import Share
from ....model.tone.guard import Guard, Meter
from ...pipeline import arithmetic as a
from ...pipeline.framing import Arrivals, sum_until
from ...pipeline.schedule import Schedule, Timed
from .combiner import CombinerStage
from .look import Look


def flags(
    arrivals: Arrivals, guard: Guard, frames: int, look: Look, combiner: CombinerStage
) -> Timed:
    s = arrivals.schedule
    readings = look.amplitude, *_meter(arrivals, guard.meter)
    amplitude, swing, excess = (arrivals.sum_over_frames(reading, frames) for reading in readings)
    no_signal = [
        a.less(s, amplitude, guard.least_amplitude),
        _beyond(s, swing, guard.most_swing, amplitude),
    ]
    if guard.most_amplitude is not None:
        no_signal.append(a.less(s, guard.most_amplitude, amplitude))
    if guard.most_spread is not None:
        no_signal.append(a.less(s, guard.most_spread, combiner.spread()))
    if guard.most_bend is not None:
        no_signal.append(a.less(s, guard.most_bend, a.fold(s, combiner.bend())))
    outside = [a.less(s, combiner.result, guard.band[0]), a.less(s, guard.band[1], combiner.result)]
    if guard.most_detuning is not None and look.detuning is not None:
        detuning = arrivals.sum_over_frames(look.detuning, frames)
        outside.append(_beyond(s, detuning, guard.most_detuning, amplitude))
    causes = no_signal, outside, [a.less(s, guard.most_excess, excess)]
    bits = [
        s.apply(lambda *bits: Cat(bits).any(), (0, max(b.span[1] for b in any_of)), *any_of)
        for any_of in causes
    ]
    return s.apply(lambda *bits: Cat(bit[0] for bit in bits), (0, 7), *bits)


def _beyond(s: Schedule, value: Timed, share: Share, amplitude: Timed) -> Timed:
    limit = a.weighted_sum(s, [(share.factor, amplitude)], share.shift)
    return a.less(s, a.add(s, limit, share.allowance), value)


def _meter(arrivals: Arrivals, meter: Meter) -> tuple[Timed, Timed]:
    """A frame's swing and excess."""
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
