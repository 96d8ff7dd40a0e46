"""Where a kernel is cut: its sums over samples, in the passes that can make them together."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from amaranth import Value as Wire
from amaranth.lib import wiring

from ...model.fixed.graph import Graph, for_each_sample
from ...model.fixed.spans import Span
from ...model.fixed.values import Block, FrameSum, Input, Ramp, Rate, Value
from ..pipeline.loop import Loop, Reader
from ..pipeline.schedule import Schedule, Timed
from ..sequencer import Assembler
from ..sequencer.backend import FrameSource


class Measurer(NamedTuple):
    """A method's own work on a frame, such as a transform, which gives the kernel's inputs."""

    build: Callable[[Schedule, Sequence[Timed]], Mapping[str, Timed]]
    """From the frame's words on consecutive clocks, as a stream for each rail."""
    clocks: int
    """From one frame to the next, at least."""
    is_parallel: bool = False
    """Whether it has logic for every step, and so is larger than the engine itself."""


class Assistant(NamedTuple):
    """The same as a small component, whose words a sequencer takes and finishes the work on."""

    component: Callable[[], wiring.Component]
    samples: int
    """That it takes, from the frame's start."""
    clocks: int
    routine: Callable[[Assembler], FrameSource]


class Frames(NamedTuple):
    """How the samples of a result come."""

    word_span: Span
    """Of each rail."""
    rails: int = 1
    lead_in: int = 0
    """Words to drop before each result's first frame."""
    extra_words: int = 0
    """After each frame's samples."""
    measurer: Measurer | None = None
    assistant: Assistant | None = None
    zeros: int = 0
    """Low bits that each word gains as it is read."""
    period: int = 1
    """The fewest clocks in which a result's words can come."""


def given_to(totals: Sequence[Value]) -> list[Value]:
    """The frame's own values that a pass needs before it can start."""
    return list(dict.fromkeys(value for total in totals for value in for_each_sample(total)[1]))


def first_sums(graph: Graph) -> list[Value]:
    """Those that need only the samples, and so are made while the frame is measured."""
    return [total for total in graph.of_kind(FrameSum) if not given_to([total])]


def pass_of(graph: Graph, total: Value) -> list[Value]:
    """Itself, and the sums that are made beside it."""
    return graph.loop_sums if total in graph.loop_sums else [total]


def measured_inputs(graph: Graph) -> list[Input]:
    return [v for v in graph.order if isinstance(v, Input) and v.rate != Rate.SAMPLE]


def bits_that_count(graph: Graph, given: Value) -> int | None:
    """Of a value that only starts or steps oscillators, whose phases wrap."""
    users = graph.users[given]
    bits = [user.bits for user in users if isinstance(user, Ramp)]
    return max(bits) if len(bits) == len(users) else None


def summed(
    s: Schedule,
    graph: Graph,
    totals: Sequence[Value],
    count: int,
    given: Mapping[Value, Timed],
    read: Reader,
) -> dict[Value, Timed]:
    """One pass over `count` samples. It gives each plain sum, and each block that is used."""
    found: dict[Value, Timed] = {}
    sums = Loop(s, count, given.__getitem__, read).sums(totals) if totals else {}
    for total, parts in sums.items():
        blocks: dict[Value, Timed] = {
            user: parts[user.number] for user in graph.users[total] if isinstance(user, Block)
        }
        found |= blocks or {total: parts[0]}
    return found


def first_pass(
    s: Schedule, graph: Graph, frames: Frames, rails: Sequence[Timed], counted: range
) -> dict[Value, Timed]:
    """The measurer and the sums that need nothing else, which share one reading of the frame."""
    samples = [rail.skipping(counted.start) for rail in rails]
    found = summed(s, graph, first_sums(graph), len(counted), {}, lambda _: samples)
    if frames.measurer is None:
        return found
    measured = frames.measurer.build(s, rails)
    return found | {v: measured[v.name].known_within(*v.span) for v in measured_inputs(graph)}


def rails_of(word: Wire, frames: Frames, time: int) -> list[Timed]:
    """As streams from `time`. I is the lower half of an I/Q word."""
    parts = (word.word_select(n, len(word) // frames.rails) for n in range(frames.rails))
    return [
        Timed(part.as_signed(), frames.word_span, time, None).shifted(frames.zeros)
        for part in parts
    ]
