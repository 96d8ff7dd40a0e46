"""A sequencer within a datapath, fed by the streams of words that its program takes."""

from collections.abc import Sequence

from amaranth import Module, Value
from amaranth.lib import stream

from ..lib.queues import in_turn, joined
from .machine import Sequencer
from .steps import Program

Runs = Sequence[tuple[stream.Interface, int]]
"""Each stream, and how many of its words the program takes before it turns to the next."""


def host(m: Module, name: str, program: Program, runs: Runs) -> Sequencer:
    bits = max(len(Value.cast(source.payload)) for source, _ in runs)
    m.submodules[name] = sequencer = Sequencer(program, bits)
    if len(runs) == 1:
        joined(m, runs[0][0], sequencer.i)
    else:
        in_turn(m, runs, sequencer.i)
    return sequencer
