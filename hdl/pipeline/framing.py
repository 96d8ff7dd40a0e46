"""Counting words into frames and frames into results, and what is summed over either."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import stream
from amaranth.lib.memory import Memory

from ...model.fixed.spans import Span
from ..lib.lfsr import maximal_lfsr
from .schedule import Fabric, Schedule, Timed, shape_for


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
    extra_words: int
    first_frame: Timed
    last_frame: Timed
    frame_number: Timed

    def total(self, values: Timed, span: Span, counted: Timed | None = None) -> Timed:
        """The sum of a stream over a frame's samples, or those that are `counted`."""
        if span[0] == span[1]:
            return Timed.constant(span[0])
        s, counted, is_first = (
            self.schedule,
            counted or self.is_sample,
            Signal(init=1, name="is_first"),
        )
        time = max(values.start, counted.start)
        adds, value, total = s.at(counted, time), s.at(values, time), s.register(span)
        with s.m.If(adds | s.tick(time)):
            s.m.d.sync += is_first.eq(s.tick(time))
        with s.m.If(adds):
            s.m.d.sync += total.eq(Mux(is_first, value, total + value))
        return Timed(total, span, time + 1, time + 2)

    def samples_from(self, place: int) -> Timed:
        """Whether a word is a sample, and at least `place` into its frame."""
        if not place:
            return self.is_sample
        s = self.schedule
        counted = Signal()
        s.m.d.sync += counted.eq(self.is_sample.value & (self.place.value >= place))
        return Timed(counted, (0, 1), 1, None)

    def extra_word(self, number: int, span: Span) -> Timed:
        s, kept = self.schedule, self.schedule.register(span)
        with s.m.If(self.is_word.value & (self.place.value == self.frame + number)):
            s.m.d.sync += kept.eq(self.word.value)
        return Timed(kept, span, 1, 2 + self.frame)

    def in_a_burst(self, start: int) -> Timed:
        """The frame's samples again, with no gaps, from soon after `start`."""
        s, bits = self.schedule, (2 * self.frame + start).bit_length()
        ring = Memory(
            shape=shape_for(self.sample.span), depth=1 << bits, init=[], attrs={"no_rw_check": 1}
        )
        s.m.submodules += ring
        write = ring.write_port()
        read = ring.read_port()
        head = Signal(bits)
        tail = Signal(bits)
        s.m.d.comb += [
            write.addr.eq(head),
            write.data.eq(self.sample.value),
            write.en.eq(self.is_sample.value),
            read.addr.eq(tail),
        ]
        for place, moves in ((head, self.is_sample.value), (tail, s.during(start, self.frame))):
            with s.m.If(moves):
                s.m.d.sync += place.eq(maximal_lfsr(bits).following(place))
        return Timed(read.data, self.sample.span, start + 1, None)

    def over_frames(
        self,
        value: Timed,
        span: Span,
        step: Callable[[Value, Value], Value],
        first: Timed,
    ) -> Timed:
        """`value` in the frame that is `first`, and step(what it was, value) in each later one."""
        s = self.schedule
        time, kept = max(value.start, first.start), s.register(span)
        latest = s.at(value, time)
        with s.m.If(s.tick(time)):
            s.m.d.sync += kept.eq(Mux(s.at(first, time), latest, step(kept, latest)))
        return Timed(kept, span, time + 1, time + 1 + s.interval)

    def in_frame(self, value: Timed, number: int) -> Timed:
        """As it was in that frame of the result."""
        s, kept = self.schedule, self.schedule.register(value.span)
        time = max(value.start, self.frame_number.start)
        with s.m.If(s.tick(time) & (s.at(self.frame_number, time) == number)):
            s.m.d.sync += kept.eq(s.at(value, time))
        return Timed(kept, value.span, time + 1, time + 1 + s.interval)

    def in_frame_before(self, value: Timed) -> Timed:
        s = self.schedule
        if value.is_constant:
            return value
        return s.hold(Timed(s.hold(value).value, value.span, value.start, value.start + 1))


class WordFraming(NamedTuple):
    """How a result's words arrive."""

    sample_span: Span
    frame: int
    frames: int
    interval: int
    """The fewest clocks from one frame's last word to the next one's."""
    lead_in: int = 0
    """Words to drop before each result's first frame."""
    extra_words: int = 0
    """After each frame's samples."""


def count_arrivals(
    m: Module, words: stream.Interface, framing: WordFraming, fabric: Fabric
) -> Arrivals:
    sample_span, frame, frames, interval, lead_in, extra_words = framing
    length = frame + extra_words
    place = Signal(range(length))
    is_last = Signal()
    number = Signal(range(frames))
    leading = Signal(range(lead_in + 1), init=lead_in)
    valid = words.valid & ~leading.any()
    m.d.comb += words.ready.eq(1)
    with m.If(words.valid & leading.any()):
        m.d.sync += leading.eq(leading - 1)
    with m.If(valid):
        m.d.sync += [place.eq(Mux(is_last, 0, place + 1)), is_last.eq(place == length - 2)]
        with m.If(is_last):
            m.d.sync += number.eq(Mux(number == frames - 1, 0, number + 1))
            with m.If(number == frames - 1):
                m.d.sync += leading.eq(lead_in)

    def registered(value: Value, span: Span, reset: bool = False) -> Timed:
        kept = Signal(shape_for(span), reset_less=not reset, name="arrived")
        m.d.sync += kept.eq(value)
        return Timed(kept, span, 0, None)

    s = Schedule(m, registered(valid & is_last, (0, 1), True).value, interval, fabric)
    half = 1 << (len(words.payload) - 1)
    word = registered(words.payload, (-half, half - 1))
    is_sample = registered(valid & (place < frame) if extra_words else valid, (0, 1), True)
    ends = [registered(number == end, (0, 1)) for end in (0, frames - 1)]
    first, last = (s.hold(end) if frames > 1 else Timed.constant(1) for end in ends)
    return Arrivals(
        s,
        sample=registered(words.payload, sample_span),
        word=word,
        place=registered(place, (0, length - 1)),
        is_sample=is_sample,
        is_word=registered(valid, (0, 1), True),
        frame=frame,
        extra_words=extra_words,
        first_frame=first,
        last_frame=last,
        frame_number=s.hold(registered(number, (0, frames - 1))),
    )
