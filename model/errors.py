"""The failures that users see. Each carries one message that names the cause."""

from collections.abc import Mapping
from typing import Any

Remedy = Mapping[str, Any]
"""Keys of a spec by their full names, such as "input.clock_hz". None leaves a key out."""


class HertzforgeError(Exception):
    exit_code = 1

    def __init__(self, cause: str, *remedies: Remedy) -> None:
        super().__init__(cause)
        self.remedies = [remedy for remedy in remedies if remedy]
        """Changes that might help, the likeliest first. None of them has been tried."""
        self.suggestion: dict[str, dict[str, Any]] | None = None
        """From `build`: keys by section, with which the spec was built."""


def rounded(value: float) -> float:
    """To three digits, as a remedy gives it."""
    return float(f"{value:.3g}")


class BadInput(HertzforgeError):
    """A spec, recording, option or built directory cannot be used."""

    exit_code = 2


class CheckFailed(HertzforgeError):
    """A core missed a goal, or failed a check."""


class Mismatch(CheckFailed):
    """The Verilog differs from its model. No spec is to blame for that."""


class TooSlow(CheckFailed):
    """A core cannot keep up with its input at the spec's clock."""


class ToolError(HertzforgeError):
    """An outside tool is missing or failed."""
