"""Bringing the data of a directory that an earlier release built up to today's format."""

from typing import Any

from ..core.interface import InputLayout
from ..spec import Spec
from . import old_limits
from .old_limits import Table

FORMAT = 3

_RENAMED_IN_2 = {
    "front": "decimator",
    "least_amplitude": "min_amplitude",
    "most_amplitude": "max_amplitude",
    "most_swing": "max_deviation",
    "most_detuning": "max_detuning",
    "most_excess": "max_excess",
    "most_spread": "max_spread",
    "most_bend": "max_curvature",
    "least_power": "min_power",
    "least_evidence": "min_evidence",
    "most_clipped": "max_clipped",
    "reaches": "clamp_margins",
    "doubts": "max_disagreement",
}
_MIXERS_LIMITS = "curve", "max_residuals", "min_amplitude", "max_spread", "max_retuning", "band"


def migrated_design(design: Table, stored_format: int, spec: Spec) -> Table:
    """The contents of `design.json`."""
    if stored_format < 2:
        design = _renamed(design, _RENAMED_IN_2) | {"input": InputLayout.of(spec)}
        design["guard"].get("meter", {}).pop("first_sample", None)
    return _from_2_to_3(design) if stored_format < 3 else design


def _from_2_to_3(design: Table) -> Table:
    if "oscillator" in design:
        design = _mixer_as_an_estimator(design) | {"search": _from_2_to_3(design["search"])}
    estimator = design.get("estimator", {})
    for fft in filter(None, (estimator, estimator.get("search"))):
        if fft.pop("sees_undertone", False):
            fft["sides"] = ("lower", "upper") if fft.get("is_complex") else ("lower",)
    for key, migrate in (
        ("combiner", old_limits.of_a_tone),
        ("smoothness", old_limits.of_a_synchrophasor),
        ("correlator", old_limits.of_the_lags),
        ("tuner", old_limits.of_a_spectral_core),
    ):
        if key in design:
            migrate(design)
    return design


def _mixer_as_an_estimator(design: Table) -> Table:
    guard = {key: design.pop(key) for key in _MIXERS_LIMITS}
    oscillator, blocks = design.pop("oscillator"), design["decimator"]
    span = design["search"]["decimator"]["input_span"]
    estimator = {
        "method": "mixer",
        "frame": blocks["decimation"],
        "result_bits": oscillator["turn_bits"],
        "sample_span": span,
        "clip_level": span[1] - 1,
        "cosines": oscillator["cosines"],
        "dropped_bits": -blocks["shift"],
        "cordic": design.pop("cordic"),
    }
    front = {"decimator": {"input_span": span}, "lead_in": blocks["decimation"]}
    return design | front | {"guard": guard, "estimator": estimator}


def migrated_manifest(manifest: Table, from_the_design: Table) -> Table:
    """The contents of `core.json`. Its `format` stays, since it speaks for the files beside it."""
    return from_the_design | manifest if manifest["format"] < 2 else manifest


def _renamed(value: Any, names: dict[str, str]) -> Any:
    if not isinstance(value, dict):
        return value
    return {names.get(key, key): _renamed(inner, names) for key, inner in value.items()}
