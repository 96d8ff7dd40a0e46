"""Counting words into frames and frames into results, and what is summed over either."""

from collections.abc import Callable
from dataclasses import dataclass

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import stream
from amaranth.lib.memory import Memory

from ...model.fixed.spans import Span
from ...model.tone.design import ToneDesign
from .schedule import Schedule, Timed, shape_for


@dataclass(frozen=True)
class Arrivals:
    """A frame's words as streams with gaps. The last word is at time 0."""

    schedule: Schedule
    sample: Timed
    word: Timed
    """The sample, or one of the words that a front end adds after the samples."""
    place: Timed
    is_sample: Timed
    is_word: Timed
    frame: int
    first_frame: Timed
    last_frame: Timed

    def total(
        self, values: Timed, span: Span, start: int = 0, counted: Timed | None = None
    ) -> Timed:
        """start + the sum of a stream over a frame's samples, or those that are `counted`."""
        if values.end is not None:
            return Timed.constant(start)
        s, counted = self.schedule, counted or self.is_sample
        time = max(values.start, counted.start)
        return sum_until(s, s.at(values, time), s.at(counted, time), time, span, start)

    def extra_word(self, number: int, span: Span) -> Timed:
        s, kept = self.schedule, self.schedule.register(span)
        with s.m.If(self.is_word.value & (self.place.value == self.frame + number)):
            s.m.d.sync += kept.eq(self.word.value)
        return s.hold(Timed(kept, span, 1, 2))

    def in_a_burst(self, start: int) -> Timed:
        """The frame's samples again, with no gaps, from soon after `start`."""
        s, bits = self.schedule, (2 * self.frame + start).bit_length()
        ring = Memory(
            shape=shape_for(self.sample.span), depth=1 << bits, init=[], attrs={"no_rw_check": 1}
        )
        s.m.submodules += ring
        write, read, head, tail = ring.write_port(), ring.read_port(), Signal(bits), Signal(bits)
        s.m.d.comb += [
            write.addr.eq(head),
            write.data.eq(self.sample.value),
            write.en.eq(self.is_sample.value),
            read.addr.eq(tail),
        ]
        s.m.d.sync += head.eq(head + self.is_sample.value)
        s.m.d.sync += tail.eq(tail + s.during(start, self.frame))
        return Timed(read.data, self.sample.span, start + 1, None)

    def over_frames(
        self,
        value: Timed,
        span: Span,
        step: Callable[[Value, Value], Value],
        first: Timed | None = None,
    ) -> Timed:
        """`value` in a result's first frame, and step(what it was, value) in each later one."""
        s, first = self.schedule, first or self.first_frame
        if first.span == (1, 1):
            return value
        time, kept = max(value.start, first.start), s.register(span)
        latest = s.at(value, time)
        with s.m.If(s.tick(time)):
            s.m.d.sync += kept.eq(Mux(s.at(first, time), latest, step(kept, latest)))
        return Timed(kept, span, time + 1, time + 1 + s.interval)

    def sum_over_frames(self, value: Timed, count: int) -> Timed:
        """It is at most `count` times the value's span."""
        span = count * min(value.span[0], 0), count * max(value.span[1], 0)
        return self.over_frames(value, span, lambda total, latest: total + latest)

    def in_frame_before(self, value: Timed) -> Timed:
        s = self.schedule
        return s.hold(Timed(s.hold(value).value, value.span, value.start, value.start + 1))


def sum_until(
    s: Schedule, value: Value, counted: Value, last: int, span: Span, start: int = 0
) -> Timed:
    """start + the values that are `counted`, up to and including time `last` of each frame."""
    total = s.register((min(span[0], start), max(span[1], start)))
    summed, clears = total + value, s.tick(last) | s.just_reset
    with s.m.If(counted | clears):
        s.m.d.sync += total.eq(Mux(clears, start, summed))
    return s.hold(Timed(summed, span, last, last + 1))


def count_arrivals(m: Module, words: stream.Interface, design: ToneDesign, dsp: bool) -> Arrivals:
    frame, frames = design.estimator.frame, design.combiner.frames
    extra_words = design.extra_words
    length = frame + extra_words
    place, is_last = Signal(range(length)), Signal()
    number, leading = Signal(range(frames)), Signal(range(design.lead_in + 1), init=design.lead_in)
    valid = words.valid & ~leading.any()
    m.d.comb += words.ready.eq(1)
    with m.If(words.valid & leading.any()):
        m.d.sync += leading.eq(leading - 1)
    with m.If(valid):
        m.d.sync += [place.eq(Mux(is_last, 0, place + 1)), is_last.eq(place == length - 2)]
        with m.If(is_last):
            m.d.sync += number.eq(Mux(number == frames - 1, 0, number + 1))
            with m.If(number == frames - 1):
                m.d.sync += leading.eq(design.lead_in)

    def registered(value: Value, span: Span, reset: bool = False) -> Timed:
        kept = Signal(shape_for(span), reset_less=not reset, name="arrived")
        m.d.sync += kept.eq(value)
        return Timed(kept, span, 0, None)

    s = Schedule(
        m, registered(valid & is_last, (0, 1), True).value, frame * design.decimator.ratio, dsp
    )
    half = 1 << (len(words.payload) - 1)
    word = registered(words.payload, (-half, half - 1))
    is_sample = registered(valid & (place < frame) if extra_words else valid, (0, 1), True)
    # Words that are not samples must add nothing, since the last of them ends each sum.
    only_samples = Mux(place < frame, words.payload, 0) if extra_words else words.payload
    ends = [registered(number == end, (0, 1)) for end in (0, frames - 1)]
    first, last = (s.hold(end) if frames > 1 else Timed.constant(1) for end in ends)
    return Arrivals(
        s,
        sample=registered(only_samples, design.decimator.span),
        word=word,
        place=registered(place, (0, length - 1)),
        is_sample=is_sample,
        is_word=registered(valid, (0, 1), True),
        frame=frame,
        first_frame=first,
        last_frame=last,
    )
