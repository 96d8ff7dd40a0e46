"""What lanes hand work to: the head, streamed loops, a CORDIC and tables."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple

from amaranth import Const, Module, Signal
from amaranth import Value as Wire
from amaranth.hdl import Fragment

from ...model.fixed.integers import signed_bits
from ...model.fixed.kernel import Kernel
from ...model.fixed.spans import Span
from ...model.fixed.values import Value
from ..pipeline import arithmetic as a
from ..pipeline.schedule import Fabric, Schedule, Timed, shape_for
from .cut import Frames, first_pass, given_to, rails_of, summed
from .lowering import HEAD, NUMBER, PLACE, TABLES, Lowering, Pass
from .tasks import Call, Word

# An output that is steady for fewer clocks than this would seldom meet a free write port.
MIN_WINDOW = 4
# The head needs this long to hear whether a round has a frame.
MIN_ROUND = 8

Outputs = dict[Hashable, Timed]


class Wiring(NamedTuple):
    """What a unit is joined to."""

    bus: Wire
    """Has the call's words in turn, from time 0."""
    read: Callable[[Schedule, int], list[Timed]]
    """Gives the frame's words from about that time. For a loop, they are those that count."""
    number: Wire
    place: Wire


class Unit(NamedTuple):
    build: Callable[[Schedule, Wiring], Outputs]
    interval: int
    """From one call to the next, at least."""


class Timing(NamedTuple):
    windows: dict[Hashable, range]
    """The clocks in which each output is steady."""
    read_time: int


def unit_of(
    calls: Sequence[Call], read: set[Word], lowering: Lowering, kernel: Kernel, frames: Frames
) -> Unit:
    """The unit that serves these calls, with only the outputs that are `read`."""
    name, graph, counted = calls[0].unit, lowering.graph, range(kernel.skipped, kernel.frame)
    wanted = {key for call in calls for key, word in call.outputs.items() if word in read}

    def on_bus(wiring: Wiring, time: int, span: Span) -> Timed:
        bits = Signal(shape_for(span)).shape()
        low = (wiring.bus | Const(0, bits))[: bits.width]
        return Timed(low.as_signed() if bits.signed else low, span, time, time + 1)

    def head(s: Schedule, wiring: Wiring) -> Mapping[Hashable, Timed]:
        rails, span = wiring.read(s, 0), (0, (1 << len(wiring.place)) - 1)
        place = Timed(wiring.place, span, rails[0].start, rails[0].start + 1)
        told = {NUMBER: Timed(wiring.number, (0, kernel.frames), 1, 2), PLACE: place}
        return told | first_pass(s, graph, frames, rails, counted)  # type: ignore[operator]

    def loop(s: Schedule, wiring: Wiring) -> Mapping[Value, Timed]:
        assert isinstance(name, Pass)
        given = {value: Timed.constant(number) for value, number in name.fixed}
        others = [value for value in given_to(name.totals) if value not in given]
        given |= {v: on_bus(wiring, time, v.span) for time, v in enumerate(others, 1)}
        totals = [t for t in name.totals if t in wanted or wanted.intersection(graph.users[t])]
        return summed(s, graph, totals, len(counted), given, lambda time: wiring.read(s, time))

    def arithmetic(s: Schedule, wiring: Wiring) -> Mapping[int, Timed]:
        if name == TABLES:
            table = [entry for table in lowering.tables for entry in table]
            return {0: s.hold(a.lookup(s, table, on_bus(wiring, 0, (0, len(table) - 1))))}
        assert isinstance(name, tuple)
        cordic, radius = name
        x = [on_bus(wiring, time, (-radius, radius)) for time in range(2)]
        return dict(enumerate(a.polar_by_turns(s, cordic, x[0], x[1], radius)))

    make: Callable[[Schedule, Wiring], Mapping]
    if name == HEAD:
        clocks = frames.measurer.clocks if frames.measurer else 0
        make, interval = head, max(kernel.frame + frames.extra_words, clocks, MIN_ROUND)
    elif isinstance(name, Pass):
        make, interval = loop, max(len(counted), len(calls[0].reads) + 1)
    else:
        make = arithmetic
        interval = a.polar_clocks(name[0]) if isinstance(name, tuple) else 2 * MIN_WINDOW

    def build(s: Schedule, wiring: Wiring) -> Outputs:
        def lasting(timed: Timed) -> Timed:
            # Blocks share one register where they last long enough.
            return s.kept(timed) if (timed.end or 0) - timed.start < MIN_WINDOW else timed

        return {key: lasting(one) for key, one in make(s, wiring).items() if key in wanted}

    # Its outputs go to one file, a word a clock, among those of others.
    return Unit(build, max(interval, MIN_WINDOW * len(wanted) // 2))


def timing_of(unit: Unit, frames: Frames, fabric: Fabric, read_clocks: int) -> Timing:
    """From building it once, on its own."""
    m, times = Module(), [0]

    def read(s: Schedule, time: int) -> list[Timed]:
        times.append(max(time, read_clocks))
        word = Signal(frames.rails * signed_bits(*frames.word_span), reset_less=True)
        return rails_of(word, frames, times[-1])

    s = Schedule(m, Signal(), unit.interval, fabric)
    outputs = unit.build(s, Wiring(Signal(64), read, Signal(), Signal()))
    # Amaranth warns of a module that is never elaborated.
    Fragment.get(m, None)
    windows = {
        key: range(one.start, min(one.end or 0, one.start + unit.interval))
        for key, one in outputs.items()
    }
    return Timing(windows, times[-1])
