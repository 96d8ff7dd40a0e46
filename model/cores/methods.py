"""The table of methods: the one place where a method is registered."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..errors import BadInput
from ..spec import Spec
from .fft import Fft
from .fft_sizing import check_fft
from .mlp import Mlp
from .mlp_limits import check_mlp
from .parts import Estimator


@dataclass(frozen=True)
class Method:
    estimator: type[Estimator]
    check: Callable[[Spec], None]
    """Refuses, at once, a spec that the method cannot build."""
    designer: str
    """Makes the estimator for a spec. Named, not imported, since it may need torch."""
    routine: str
    """Writes the estimator's part of the core. Named, not imported, since it needs Amaranth."""

    def load(self, part: str) -> Any:
        return pkgutil.resolve_name(f"hertzforge.{part}")


METHODS = {
    "mlp": Method(Mlp, check_mlp, "model.training.designer:design_mlp", "hdl.mlp:estimate"),
    "fft": Method(Fft, check_fft, "model.cores.fft_sizing:size_fft", "hdl.fft:estimate"),
}


def method_named(name: str) -> Method:
    if name not in METHODS:
        known = " or ".join(map(repr, METHODS))
        raise BadInput(f"core.method = {name[:80]!r}: must be {known}")
    return METHODS[name]
