"""The commands, as functions. Each raises a `HertzforgeError` where the command would fail."""

from ..model.errors import BadInput, CheckFailed, HertzforgeError, ToolError
from .flows.bitstream import bitstream
from .flows.build import build
from .flows.compare import compare
from .flows.demo import demo
from .flows.explore import explore
from .flows.run import run
from .flows.study import study
from .flows.synth import synth
from .flows.verify import verify

__all__ = [
    "BadInput",
    "CheckFailed",
    "HertzforgeError",
    "ToolError",
    "bitstream",
    "build",
    "compare",
    "demo",
    "explore",
    "run",
    "study",
    "synth",
    "verify",
]
