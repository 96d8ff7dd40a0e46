"""What every reader is told, and what it gives back."""

import logging
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from ..arrays import Complexes, Floats
from ..errors import BadInput

log = logging.getLogger(__name__)

BLOCK = 1 << 16
RAIL_NAMES = (
    re.compile(r"re|real(part)?|inphase|i(data|ch\w*|sig\w*|val\w*|out|in)?"),
    re.compile(r"im|imag\w*|quad\w*|q(data|ch\w*|sig\w*|val\w*|out|in)?"),
)


@dataclass(frozen=True)
class Options:
    rate: float | None = None
    channel: int | str | None = None
    format: str | None = None
    full_scale: float | None = None
    encoding: str | None = None
    separator: str | None = None
    skip_rows: int = 0
    is_complex: bool = False
    """Whether the core takes I and Q."""
    core_channel: tuple[int, int] = (0, 1)
    """Which of the core's channels is being read, and how many it has."""

    def __post_init__(self) -> None:
        for option, value in (("--rate", self.rate), ("--full-scale", self.full_scale)):
            if value is not None and not (math.isfinite(value) and value > 0):
                raise BadInput(f"{option} {value:g}: must be a number above 0")
        if self.skip_rows < 0:
            raise BadInput(f"--skip-rows {self.skip_rows}: must be 0 or more")
        if self.separator is not None and (
            len(self.separator) != 1 or self.separator in '"\r\n.' or not self.separator.isascii()
        ):
            raise BadInput(f"--separator {self.separator!r}: give one character, or tab or space")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise BadInput(f"--encoding {self.encoding}: unknown; try utf-16 or cp1252") from None

    def pick_parts(self, path: Path, names: Sequence[str]) -> list[int]:
        """Among real channels: the one asked for, or those that hold I and Q."""
        if not self.is_complex:
            return [self.pick_channel(path, names)]
        if self.core_channel[1] > 1:
            return self._for_one_channel(path, len(names), parts=2).pick_parts(path, names)
        if len(names) == 1:
            raise BadInput(
                f"{path} holds real samples, and this core takes complex ones: I and "
                "Q as a complex file, or as two channels"
            )
        if self.channel is None and (named := _named_rails(names)):
            return named
        asked = str(self.channel).split(",")
        parts = [
            replace(self, channel=one).pick_channel(path, names) for one in asked[1:] and asked
        ]
        if len(parts) != 2 or parts[0] == parts[1]:
            raise BadInput(
                f"{path} has {len(names)} real channels: name one for I and another for Q, as "
                "--channel 0,1"
            )
        return parts

    def _for_one_channel(self, path: Path, count: int, parts: int) -> "Options":
        """Of a core with several. Unless they are named, the file's go to the core's in order."""
        number, channels = self.core_channel
        asked = (
            str(self.channel).split(",") if self.channel is not None else [*map(str, range(count))]
        )
        if len(asked) != parts * channels:
            wanted = ",".join(map(str, range(min(parts * channels, 3)))) + ",..." * (
                parts * channels > 3
            )
            raise BadInput(
                f"{path} has {count} channels, and the core takes {parts * channels}"
                f"{', as I and Q in turn' * (parts - 1)}: name that many, as --channel {wanted}"
            )
        own = ",".join(asked[number * parts : (number + 1) * parts])
        return replace(self, channel=own, core_channel=(0, 1))

    def pick_channel(self, path: Path, names: Sequence[str]) -> int:
        """The index of the channel asked for, by name or by number from 0."""
        if self.core_channel[1] > 1:
            return self._for_one_channel(path, len(names), parts=1).pick_channel(path, names)
        shown = [f"{n} ({name[:40]})" if name else str(n) for n, name in enumerate(names)]
        listed = ", ".join(shown if len(shown) <= 10 else [*shown[:8], "...", shown[-1]])
        if self.channel is None:
            if len(names) > 1:
                raise BadInput(f"{path} has {len(names)} channels: choose --channel from {listed}")
            return 0
        asked = str(self.channel).strip().casefold()
        for candidates in ([name.casefold() for name in names], list(map(str, range(len(names))))):
            if asked in candidates:
                index = candidates.index(asked)
                if names[index] and names[index].casefold() != asked:
                    log.info("reading channel %d, %s", index, names[index])
                return index
        raise BadInput(f"{path} has no channel {self.channel}: choose --channel from {listed}")


def _named_rails(names: Sequence[str]) -> list[int] | None:
    """The columns of I and of Q. Two columns are in that order, unless a name says otherwise."""
    words = [re.sub(r"(?<=[a-z])(?=[A-Z])|[\W\d_]", " ", name).casefold().split() for name in names]
    real, imaginary = (
        [n for n, some in enumerate(words) if any(map(rail.fullmatch, some))] for rail in RAIL_NAMES
    )
    if len(names) == 2:
        return [1, 0] if imaginary == [0] or real == [1] else [0, 1]
    return real + imaginary if len(real) == len(imaginary) == 1 and real != imaginary else None


def joined(parts: Sequence[Floats]) -> Complexes:
    """One real channel as it is, or I + jQ."""
    if len(parts) == 1:
        return parts[0]
    return np.column_stack(parts).view(np.complex128)[:, 0]


@dataclass(frozen=True)
class Recording:
    """One real or complex channel of a file, in the file's own unit."""

    path: Path
    rate: float | None
    blocks: Callable[[], Iterator[Floats]]
    """Reads the values from the start, each time that it is called."""
    full_scale: float | None
    """None for values, such as volts, that have none of their own."""
    modulated: Literal["bitstream", "ternary"] | None = None
    """Set for a captured sigma-delta stream, which goes to the core as it is."""
    lowest_rate: float | None = None
    """Of a file that changes its rate, and has been interpolated to the highest."""


def in_blocks(values: Floats) -> Callable[[], Iterator[Floats]]:
    return lambda: (values[start : start + BLOCK] for start in range(0, len(values), BLOCK))
