"""The words of the sequencer's memory, as a program names them."""

from dataclasses import dataclass, replace

from ...model.fixed.spans import Span, narrowed_span
from .steps import Mode


@dataclass(frozen=True)
class Cell:
    """A memory word, and the least and greatest value that it can hold."""

    address: int
    low: int
    high: int
    array: range
    """The addresses of the array that it is part of, or its own alone."""
    mode: Mode = Mode.DIRECT

    def __getitem__(self, offset: int) -> "Cell":
        """A later word of the array that starts here."""
        return replace(self, address=self.address + offset)

    def via(self, pointer: "Cell", mode: Mode = Mode.POINTER) -> "Cell":
        """The word of this array whose address `pointer` holds."""
        return replace(self, address=pointer.address, mode=mode)

    def indexed(self) -> "Cell":
        """The word of this array that lies as far beyond this one as the index says."""
        return replace(self, mode=Mode.INDEXED)

    def known_within(self, low: int, high: int) -> "Cell":
        """The same word, with a claim that the interpreter checks wherever it is used."""
        low, high = narrowed_span(self.span, low, high)
        return replace(self, low=low, high=high)

    @property
    def span(self) -> Span:
        return self.low, self.high

    @property
    def extent(self) -> range:
        """The addresses that it may stand for."""
        is_fixed = self.mode in (Mode.DIRECT, Mode.GATED)
        return range(self.address, self.address + 1) if is_fixed else self.array


Operand = Cell | int
