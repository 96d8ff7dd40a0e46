"""A datapath that takes one channel's whole windows, made to take any channel's samples."""

from amaranth import Cat, Module, Mux
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...model.checks.flags import Flag
from ..lib.cic import for_each_rail, sample_shape
from ..lib.queues import Fifo
from .cic import SharedDecimator
from .plan import Gathering
from .rings import Rings
from .tally import Tally


class Gatherer(wiring.Component):
    """tally -> decimator -> rings -> datapath, which has up to `in_hand` jobs at a time.

    Only memory repeats with the channels. Results leave in the order in which their last samples
    came, each with its `result_channel`, and with the flags for settling and for a short packet.
    One channel has an ordinary decimator ahead of the tally, which takes an input every clock.
    """

    def __init__(self, plan: Gathering, datapath: wiring.Component, in_hand: int = 1) -> None:
        self._in_hand = in_hand
        self._plan, self._datapath, cic = plan, datapath, plan.decimator
        super().__init__(
            {
                "i": In(stream.Signature(sample_shape(cic.input_span, cic.is_complex))),
                "channel": In(range(plan.channels)),
                "last": In(1),
                "o": Out(datapath.o.signature),
                "result_channel": Out(range(plan.channels)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, plan, cic = Module(), self._plan, self._plan.decimator
        decimated = sample_shape(cic.span, cic.is_complex)
        chain: dict[str, wiring.Component]
        if plan.channels > 1 and cic.ratio > 1:
            tally = Tally(plan, self.i.payload.shape(), cic.ratio)
            chain = {"tally": tally, "decimator": SharedDecimator(plan)}
        else:
            tally = Tally(plan, decimated, 1)
            chain = {"decimator": for_each_rail(cic), "tally": tally}
        rings, source = Rings(plan, decimated), wiring.flipped(self.i)
        for name, block in (chain | {"rings": rings, "datapath": self._datapath}).items():
            m.submodules[name] = block
            m.d.comb += [
                block.i.payload.eq(source.payload),
                block.i.valid.eq(source.valid),
                source.ready.eq(block.i.ready),
            ]
            source = block.o
        job, leaves = rings.job, self.o.valid & self.o.ready
        m.d.comb += rings.finished.eq(leaves)
        if self._in_hand > 1:
            m.submodules.jobs = jobs = Fifo(plan.job, self._in_hand)
            m.d.comb += [
                jobs.i.payload.eq(job),
                jobs.i.valid.eq(rings.is_read),
                jobs.o.ready.eq(leaves),
            ]
            m.d.comb += rings.finished.eq(rings.is_read & jobs.i.ready)
            job = jobs.o.payload
        # A queue's output is unknown until its first clock.
        job, result = plan.job(Mux(source.valid, job, 0)), source.payload
        flags = Mux(job.is_settling.any(), Flag.SETTLING.value, 0)
        flags |= Mux(job.is_short.any(), Flag.NO_SIGNAL.value, 0)
        m.d.comb += [
            tally.channel.eq(self.channel),
            tally.last.eq(self.last),
            self.o.payload.eq(Cat(result.words, result.flags | flags)),
            self.o.valid.eq(source.valid),
            source.ready.eq(self.o.ready),
            self.result_channel.eq(job.channel),
        ]
        return m
