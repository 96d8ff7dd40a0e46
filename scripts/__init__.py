"""The commands, as functions. Each raises a `HertzforgeError` where the command would fail."""

from ..model.errors import BadInput, CheckFailed, HertzforgeError, ToolError
from ..model.spec import Spec, load_spec
from .commands.bitstream import bitstream
from .commands.build import build
from .commands.compare import compare
from .commands.demo import demo
from .commands.explore import explore
from .commands.run import run
from .commands.study import study
from .commands.synth import synth
from .commands.verify import verify

__all__ = [
    "BadInput",
    "CheckFailed",
    "HertzforgeError",
    "Spec",
    "ToolError",
    "bitstream",
    "build",
    "compare",
    "demo",
    "explore",
    "load_spec",
    "run",
    "study",
    "synth",
    "verify",
]
