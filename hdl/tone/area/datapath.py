"""From a stream of samples to a stream of results, in the least area."""

from dataclasses import replace
from typing import Literal

from amaranth import Module, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ....model.fixed.integers import signed_bits
from ....model.tone.frames.windows import WindowedDesign
from ...lib.queues import Latch, Serialiser, frame_queue, in_series
from ...lib.results import result_stream
from ...sequencer.host import host
from ..front_end import front_end
from .program import has_inbox, write_program

Queue = Literal["sample", "frame", "none"]


class AreaDatapath(wiring.Component):
    """front end -> queue -> sequencer.

    A whole frame can arrive while the one before it is worked on: a short one in the sequencer's
    own memory, and a long one in the queue. I and Q go to the sequencer in turn.
    """

    def __init__(
        self,
        design: WindowedDesign,
        queue: Queue,
        fresh_frames: int = 0,
        has_fast_clock: bool = False,
    ) -> None:
        self._has_fast_clock = has_fast_clock
        self._design, self._queue, self._fresh_frames = design, queue, fresh_frames
        self._front = front_end(design)
        sample = stream.Signature(self._front.i.payload.shape())
        super().__init__({"i": In(sample), "o": Out(result_stream(len(design.interface.fields)))})

    def elaborate(self, platform: object) -> Module:
        m, design = Module(), self._design
        word = signed(signed_bits(*design.decimator.span))
        chain = {"front": self._front}
        shape = self._front.o.payload.shape()
        if self._queue != "none":
            length = design.lead_in + design.frame + design.extra_words + 2
            chain["queue"] = frame_queue(shape, length) if self._queue == "frame" else Latch(shape)
        if design.decimator.is_complex:
            chain["rails"] = Serialiser(word)
        inbox = self._queue == "sample" and has_inbox(design)
        program = write_program(design, self._fresh_frames, inbox)
        program = replace(program, has_fast_clock=self._has_fast_clock)
        words = in_series(m, wiring.flipped(self.i), chain)
        wiring.connect(m, host(m, "sequencer", program, [(words, 1)]).o, wiring.flipped(self.o))
        return m
