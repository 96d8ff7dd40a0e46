"""Bringing the data of a directory that an earlier release built up to today's format."""

from typing import Any

Table = dict[str, Any]

FORMAT = 2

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


def migrated_design(design: Table, stored_format: int) -> Table:
    """The contents of `design.json`."""
    if stored_format < 2:
        design = _renamed(design, _RENAMED_IN_2)
    return design


def _renamed(value: Any, names: dict[str, str]) -> Any:
    if not isinstance(value, dict):
        return value
    return {names.get(key, key): _renamed(inner, names) for key, inner in value.items()}
