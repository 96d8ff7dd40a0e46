"""One adder, one memory and a ROM of steps: the datapath of every `optimize = "area"` core."""

from .assembler import Assembler, Cell
from .machine import Sequencer

__all__ = ["Assembler", "Cell", "Sequencer"]
