"""One CIC decimator for many channels."""

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from ...model.fixed.integers import signed_bits
from ..lib.cic import sample_shape
from .plan import Gathering
from .tally import tagged


class SharedDecimator(wiring.Component):
    """`Decimator`, with one adder for each rail, and every channel's sums in a memory.

    A transfer goes through the integrators at a stage a clock, and a block's last goes on through
    the combs. `i` is taken only when that is done, so its tags need no register. Nothing clears the
    memory: a stage that a channel has not used yet is skipped, as if it held zero.
    """

    def __init__(self, plan: Gathering) -> None:
        self._plan, cic = plan, plan.decimator
        shapes = (sample_shape(span, cic.is_complex) for span in (cic.input_span, cic.span))
        super().__init__(
            {"i": In(tagged(plan, next(shapes))), "o": Out(tagged(plan, next(shapes)))}
        )

    def elaborate(self, platform: object) -> Module:
        m, cic, given = Module(), self._plan.decimator, self.i.payload
        stage_bits = (cic.order - 1).bit_length()
        # A stage's word is read one clock before it is used.
        coming = Signal(stage_bits + 1)
        stage = Signal(stage_bits + 1, reset_less=True)
        is_busy = Signal()
        is_done = Signal()
        is_comb = stage[-1]
        starts = self.i.valid & ~is_busy & ~is_done
        ends = is_busy & (stage[:-1] == cic.order - 1) & (is_comb | ~given.ends_block)
        m.d.sync += [stage.eq(coming), is_busy.eq((starts | is_busy) & ~ends)]
        m.d.sync += is_done.eq((ends & is_comb) | (is_done & ~self.o.ready))
        following = Mux(coming == cic.order - 1, 1 << stage_bits, coming + 1)
        m.d.sync += coming.eq(Mux((starts | is_busy) & ~ends, following, 0))
        is_unused = Mux(is_comb, given.in_first_block, given.is_first)

        shape, samples = signed(signed_bits(*cic.unshifted_span)), []
        for rail in range(1 + cic.is_complex):
            m.submodules[f"sums_{rail}"] = sums = Memory(
                shape=shape,
                depth=self._plan.channels << len(stage),
                init=[],
                attrs={"no_rw_check": 1},
            )
            read, write = sums.read_port(), sums.write_port()
            value = Signal(shape, reset_less=True)
            sample = given.sample.word_select(rail, signed_bits(*cic.input_span)).as_signed()
            # A comb keeps the complement of its last input, so that it too can add.
            total = (Cat(is_comb, value) + Cat(is_comb, read.data))[1:]
            with m.If(starts):
                m.d.sync += value.eq(Mux(given.is_odd, ~sample, sample) if cic.mirrored else sample)
            with m.Elif(is_busy & ~is_unused):
                m.d.sync += value.eq(total)
            m.d.comb += [
                read.addr.eq(Cat(coming, given.job.channel)),
                write.addr.eq(Cat(stage, given.job.channel)),
                write.data.eq(Mux(is_comb, ~value, Mux(is_unused, value, total))),
                write.en.eq(is_busy),
            ]
            samples.append(Signal(signed(signed_bits(*cic.span)), name="sample"))
            m.d.comb += samples[-1].eq(value.shift_left(cic.shift))

        m.d.comb += [
            *(self.o.payload[name].eq(given[name]) for name in ("slot", "job", "ends_job")),
            self.o.payload.sample.eq(Cat(samples)),
            self.o.valid.eq(is_done),
            self.i.ready.eq((ends & ~is_comb) | (is_done & self.o.ready)),
        ]
        return m
