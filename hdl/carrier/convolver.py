"""IQ-ResNet on sixteen multipliers, with its weights in block RAM."""

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from ...model.carrier.design import CarrierDesign
from ...model.carrier.resnet.network import INPUT_BITS, Network
from ...model.carrier.resnet.weights import WIRING
from ...model.fixed.integers import signed_bits
from ..lib.memories import read_only
from ..lib.stages import Stages
from .jobs import LANES, PERIOD_SAMPLES, PERIOD_WORDS, RING_WORDS, Work, plan_of
from .store import pair

WORD = signed(INPUT_BITS + 1)
# One tensor is the input, and each layer makes another.
TENSOR_BITS = len(WIRING).bit_length()


class Convolver(wiring.Component):
    """Takes scaled frames, and gives the head's total for each result.

    Each layer is y[c, n] = clip((bias[c] + sum of w[c, d, t] x[d, stride n + t - 1]) >> shift[c]),
    as `Layer.apply`. In each clock one activation meets sixteen channels' weights, so a sample
    takes about a sixteenth as many clocks as the network has products for it. No frame of
    activations is ever held, so the memory does not grow with the frame.
    """

    def __init__(self, design: CarrierDesign, network: Network) -> None:
        self._design, self._network, self._plan = design, network, plan_of(network)
        ring_bits = RING_WORDS.bit_length() - 1
        self._step = data.StructLayout(
            {
                "valid": 1,
                "work": range(len(Work)),
                "address": TENSOR_BITS + ring_bits,
                "row": range(len(self._plan.weights)),
                "inside": 1,
                "component": signed(INPUT_BITS),
                "ends_result": 1,
            }
        )
        total = signed(signed_bits(*network.total_span(design.samples_per_result)))
        super().__init__(
            {"i": In(stream.Signature(pair(INPUT_BITS))), "o": Out(stream.Signature(total))}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # Memories read on every clock, so waiting is done by leaving gaps between steps.
        line = Stages(m, Value.cast(1), self._steps(m))
        m.submodules.activations = activations = Memory(
            shape=WORD, depth=RING_WORDS << TENSOR_BITS, init=[], attrs={"no_rw_check": 1}
        )
        line.next("waiting")
        lane = self._lanes(m, line, activations)
        self._pool(m, line, lane)
        self._store(m, line, lane, activations)
        return m

    def _steps(self, m: Module) -> data.View:
        """Walks through the jobs of each period, a word a clock."""
        jobs = self._plan.jobs
        step = Signal(self._step)
        layout = data.StructLayout(
            {
                "work": range(len(Work)),
                "words": range(max(j.words for j in jobs)),
                "tensor": TENSOR_BITS,
                "offset": range(RING_WORDS),
                "lag": range(self._plan.lag + 1),
                "row": step.row.shape(),
            }
        )
        rows = [j._replace(words=j.words - 1, offset=j.offset % RING_WORDS)._asdict() for j in jobs]
        job = Signal(layout, init=rows[0])
        number = Signal(range(len(jobs)), init=1)
        period, inside, ends_result = self._periods(m, step.valid & (job.work == Work.POOL))

        # The table always gives the job after this one.
        ends = step.valid & (job.words == 0)
        following = Mux(number == len(jobs) - 1, 0, number + 1)
        coming = read_only(m, layout, rows, Mux(ends, following, number), name="jobs")
        with m.If(ends):
            m.d.sync += [job.eq(coming), number.eq(following)]
        with m.Elif(step.valid):
            m.d.sync += [job.words.eq(job.words - 1), job.offset.eq(job.offset + 1)]
            m.d.sync += job.row.eq(job.row + 1)

        takes = (job.work == Work.LOAD) & inside[0]
        narrow = (job.offset + period[:2] * 2 * PERIOD_SAMPLES) % (8 * PERIOD_SAMPLES)
        wide = (job.offset + period[:2] * PERIOD_WORDS) % RING_WORDS
        m.d.comb += [
            step.valid.eq(~self.o.valid & (self.i.valid | ~takes)),
            self.i.ready.eq(~self.o.valid & takes & job.offset[0]),
            step.work.eq(job.work),
            step.address.eq(job.tensor * RING_WORDS | Mux(job.tensor == 0, narrow, wide)),
            step.row.eq(job.row),
            step.inside.eq(inside.bit_select(job.lag, 1)),
            step.component.eq(self.i.payload[job.offset[0]]),
            step.ends_result.eq(ends_result),
        ]
        return step

    def _periods(self, m: Module, ends: Value) -> tuple[Signal, Signal, Value]:
        """The period; for each lag, whether it lies in the frame; whether it ends a result."""
        within, lag = self._design.centring.frame // PERIOD_SAMPLES, self._plan.lag
        period = Signal(range(within + lag + 1))
        frame = Signal(range(self._design.frames))
        inside = Signal(lag + 1)
        ends_frame, last_frame = period == within + lag, frame == self._design.frames - 1
        with m.If(ends):
            m.d.sync += [period.eq(period + 1), inside.eq(Cat(period < within, inside))]
            with m.If(ends_frame):
                m.d.sync += [period.eq(0), frame.eq(Mux(last_frame, 0, frame + 1))]
        return period, inside, ends_frame & last_frame

    def _lanes(self, m: Module, line: Stages, activations: Memory) -> Signal:
        """The sums leave through the first lane, and zeros follow them in."""
        rows, bits = self._plan.weights, self._network.weight_bits
        shape = data.ArrayLayout(signed(bits), LANES)
        word, row = (
            activations.read_port(),
            read_only(m, shape, rows, line.tags.row, name="weights"),
        )
        m.d.comb += word.addr.eq(line.tags.address)
        line.next("waiting")
        [value], factors = line.next("operand", [word.data], list(row))
        [products] = line.next("product", [value * factor for factor in factors])
        sums = [Signal(signed(self._network.sum_bits), name="lane") for _ in range(LANES)]
        with m.If(_doing(line, Work.MULTIPLY)):
            m.d.sync += [each.eq(each + add) for each, add in zip(sums, products, strict=True)]
        with m.Elif(_doing(line, Work.STORE, Work.POOL)):
            m.d.sync += Cat(sums).eq(Cat(sums[1:]))
        return sums[0]

    def _pool(self, m: Module, line: Stages, lane: Signal) -> None:
        shift = self._network.total_shift
        total = Signal(signed(len(self.o.payload) + shift))
        m.d.comb += self.o.payload.eq(total >> shift)
        with m.If(_doing(line, Work.POOL)):
            m.d.sync += [total.eq(total + lane), self.o.valid.eq(line.tags.ends_result)]
        with m.If(self.o.valid & self.o.ready):
            m.d.sync += [total.eq(0), self.o.valid.eq(0)]

    def _store(self, m: Module, line: Stages, lane: Signal, activations: Memory) -> None:
        rows = self._plan.channels
        columns = {name: [row[name] for row in rows] for name in ("bias", "shift")}
        shape = data.StructLayout({n: range(min(c), max(c) + 1) for n, c in columns.items()})
        channel = read_only(m, shape, rows, line.tags.row, name="channels")
        write = activations.write_port()
        [[total]] = line.next("total", [lane])
        [[biased, shift]] = line.next("biased", [total + channel.bias, channel.shift])
        [[shifted]] = line.next("shifted", [biased >> shift])
        top = (1 << self._network.activation_bits) - 1
        rectified, step = Mux(shifted < 0, 0, Mux(shifted > top, top, shifted)), line.tags
        m.d.comb += [
            write.en.eq(_doing(line, Work.STORE, Work.LOAD)),
            write.addr.eq(step.address),
            write.data.eq(
                Mux(step.inside, Mux(step.work == Work.LOAD, step.component, rectified), 0)
            ),
        ]


def _doing(line: Stages, *works: Work) -> Value:
    return line.tags.valid & line.tags.work.matches(*works)
