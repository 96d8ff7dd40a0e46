"""Bringing the data of a directory that an earlier release built up to today's format."""

from typing import Any

from ..core.interface import InputLayout
from ..spec import Spec

Table = dict[str, Any]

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


def migrated_design(design: Table, stored_format: int, spec: Spec) -> Table:
    """The contents of `design.json`."""
    if stored_format < 2:
        design = _renamed(design, _RENAMED_IN_2) | {"input": InputLayout.of(spec)}
        design["guard"].get("meter", {}).pop("first_sample", None)
    return design


def migrated_manifest(manifest: Table, from_the_design: Table) -> Table:
    """The contents of `core.json`. Its `format` stays, since it speaks for the files beside it."""
    return from_the_design | manifest if manifest["format"] < 2 else manifest


def _renamed(value: Any, names: dict[str, str]) -> Any:
    if not isinstance(value, dict):
        return value
    return {names.get(key, key): _renamed(inner, names) for key, inner in value.items()}
