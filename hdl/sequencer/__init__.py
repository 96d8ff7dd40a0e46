"""One adder, one memory and a ROM of steps: the datapath of every `optimize = "area"` core."""

from .assembler import Assembler, Cell
from .machine import RESULT, Sequencer

__all__ = ["RESULT", "Assembler", "Cell", "Sequencer"]
