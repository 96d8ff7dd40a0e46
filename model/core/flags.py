"""The bits of `m_axis_tuser`."""

import enum

FLAG_BITS = 8


class Flag(enum.IntFlag):
    NO_SIGNAL = 1
    OUT_OF_BAND = 2
    CLIPPED = 4
    SETTLING = 8
    LOST = 16
