"""The table of methods: the one place where a method is registered."""

import pkgutil
from dataclasses import dataclass
from typing import Any

from ..errors import BadInput
from .fft import Fft
from .mlp import Mlp
from .parts import Estimator


@dataclass(frozen=True)
class Method:
    """Parts are named rather than imported, so that reading a core needs neither torch nor
    Amaranth."""

    estimator: type[Estimator]
    planner: str
    """A `Planner`: which frames suit a spec."""
    designer: str
    """From a spec with its layout chosen, to a `Front` and the estimator."""
    routine: str
    """A `Routine`: the estimator's steps on the sequencer."""
    pipeline: str
    """From a frame's arrivals to a `Look`, at a sample every clock."""


METHODS = {
    "mlp": Method(
        Mlp,
        planner="model.planning.mlp:MlpPlanner",
        designer="model.training.designer:design_mlp",
        routine="hdl.programs.mlp:MlpRoutine",
        pipeline="hdl.pipeline.mlp:look",
    ),
    "fft": Method(
        Fft,
        planner="model.planning.fft:FftPlanner",
        designer="model.planning.fft:design_fft",
        routine="hdl.programs.fft:FftRoutine",
        pipeline="hdl.pipeline.fft:look",
    ),
}
"""Smaller cores first: of two that are equally good, the earlier is chosen."""


def load(part: str) -> Any:
    return pkgutil.resolve_name(f"hertzforge.{part}")


def method_named(name: str) -> Method:
    if name not in METHODS:
        known = " or ".join(map(repr, METHODS))
        raise BadInput(f"core.method = {name[:80]!r}: must be {known}")
    return METHODS[name]
