"""The tables of methods: the one place where a method is registered."""

import pkgutil
from dataclasses import dataclass
from typing import Any

from .core.design import Design
from .errors import BadInput
from .spec import Spec
from .tone.estimator import Estimator
from .tone.fft.estimator import Fft
from .tone.mlp.estimator import Mlp


@dataclass(frozen=True)
class ToneMethod:
    """Parts are named rather than imported, so that reading a core needs neither torch nor
    Amaranth."""

    estimator: type[Estimator]
    planner: str
    """A `Planner`: which frames suit a spec."""
    designer: str
    """From a spec with its layout chosen, to a `CicDecimator` and the estimator."""
    routine: str
    """A `Routine`: the estimator's steps on the sequencer."""
    pipeline: str
    """From a frame's arrivals to a `FrameEstimate`, at a sample every clock."""


TONE_METHODS = {
    "mlp": ToneMethod(
        Mlp,
        planner="model.tone.mlp.planner:MlpPlanner",
        designer="model.tone.mlp.training.designer:design_mlp",
        routine="hdl.tone.area.mlp:MlpRoutine",
        pipeline="hdl.tone.speed.mlp:estimate",
    ),
    "fft": ToneMethod(
        Fft,
        planner="model.tone.fft.planner:FftPlanner",
        designer="model.tone.fft.planner:design_fft",
        routine="hdl.tone.area.fft:FftRoutine",
        pipeline="hdl.tone.speed.fft:estimate",
    ),
}
"""Smaller cores first: of two that are equally good, the earlier is chosen."""

CARRIER_METHODS = {
    "autocorr": "model.carrier.planner:design_autocorr",
    "resnet": "model.carrier.planner:design_resnet",
}
"""From a spec with its frame chosen, to its Design. The first is the default."""


@dataclass(frozen=True)
class Kind:
    """What differs between one `signal.kind` and another."""

    methods: tuple[str, ...]
    design: str
    """A `Design`."""
    designer: str
    """From a spec, to the spec with every choice made and its Design."""
    variants: str
    """From a spec, to those that `explore` tries."""
    trials: str
    """A `Trials`: fresh signals to measure a core on."""
    datapaths: str
    """A `Datapaths`: the hardware that a Design can have."""


KINDS = {
    "tone": Kind(
        tuple(TONE_METHODS),
        design="model.tone.design:ToneDesign",
        designer="model.tone.planner:design_tone",
        variants="model.tone.planner:variants",
        trials="model.signals.trials:ToneTrials",
        datapaths="hdl.top.datapaths:ToneDatapaths",
    ),
    "cfo": Kind(
        tuple(CARRIER_METHODS),
        design="model.carrier.design:CarrierDesign",
        designer="model.carrier.planner:design_carrier",
        variants="model.carrier.planner:variants",
        trials="model.signals.trials:CarrierTrials",
        datapaths="hdl.top.datapaths:CarrierDatapaths",
    ),
}


def load(part: str) -> Any:
    return pkgutil.resolve_name(f"hertzforge.{part}")


def design_core(spec: Spec) -> tuple[Spec, Design]:
    """The spec with every choice made, and its Design."""
    kind, method = KINDS[spec.signal.kind], spec.core.method
    if method not in (None, *kind.methods):
        raise BadInput(
            f"core.method = {str(method)[:80]!r}: must be {' or '.join(map(repr, kind.methods))} "
            f"for signal.kind = {spec.signal.kind!r}"
        )
    return load(kind.designer)(spec)
