"""One adder, one memory and a ROM of steps: the datapath of every `optimize = "area"` core."""

from .assembler import Assembler, assemble
from .cells import Cell
from .machine import Sequencer

__all__ = ["Assembler", "Cell", "Sequencer", "assemble"]
