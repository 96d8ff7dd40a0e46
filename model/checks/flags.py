"""The bits of `m_axis_tuser`."""

import enum

FLAG_BITS = 8


class Flag(enum.IntFlag):
    """A result is to be believed only if it has none."""

    NO_SIGNAL = 1
    OUT_OF_BAND = 2
    CLIPPED = 4
    SETTLING = 8
    LOST = 16
    COARSE = 32

    @property
    def place(self) -> int:
        return self.value.bit_length() - 1


ALL_FLAGS = sum(Flag)


FLAGS_FIELD = "flags"
"""The word of `m_axis_tdata` that repeats `m_axis_tuser`."""
