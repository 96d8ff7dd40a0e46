"""What every reader is told, and what it gives back."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..arrays import Floats
from ..errors import BadInput

log = logging.getLogger(__name__)

BLOCK = 1 << 16


@dataclass(frozen=True)
class Options:
    rate: float | None = None
    channel: int | str | None = None
    format: str | None = None
    full_scale: float | None = None

    def __post_init__(self) -> None:
        for option, value in (("--rate", self.rate), ("--full-scale", self.full_scale)):
            if value is not None and not (math.isfinite(value) and value > 0):
                raise BadInput(f"{option} {value:g}: must be a number above 0")

    def pick_channel(self, path: Path, names: Sequence[str]) -> int:
        """The index of the channel asked for, by name or by number from 0."""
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


@dataclass(frozen=True)
class Recording:
    """One channel of a file, in the file's own unit."""

    path: Path
    rate: float | None
    length: int
    blocks: Callable[[], Iterator[Floats]]
    """Reads the values from the start, each time that it is called."""
    full_scale: float | None
    """None for values, such as volts, that have none of their own."""
    modulated: Literal["bitstream", "ternary"] | None = None
    """Set for a captured sigma-delta stream, which goes to the core as it is."""
