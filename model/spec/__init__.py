"""What the user asks for, what `build` makes of it, and the TOML file of either."""

from .asked import AskedCarrierSpec, AskedSpec, AskedToneSpec
from .files import asked_spec, load_resolved_spec, load_spec, parse_spec, spec_to_toml
from .resolved import (
    AutocorrSpec,
    FftSpec,
    MlpSpec,
    PhaseSpec,
    ResnetSpec,
    ResolvedCarrierSpec,
    ResolvedSpec,
    ResolvedToneSpec,
    SpectralSpec,
    ToneSpec,
    warn_of_idle_choices,
)
from .sections import CarrierSignal, Goal, Input, Signal, Spec, ToneSignal

__all__ = [
    "AskedCarrierSpec",
    "AskedSpec",
    "AskedToneSpec",
    "AutocorrSpec",
    "CarrierSignal",
    "FftSpec",
    "Goal",
    "Input",
    "MlpSpec",
    "PhaseSpec",
    "ResnetSpec",
    "ResolvedCarrierSpec",
    "ResolvedSpec",
    "ResolvedToneSpec",
    "Signal",
    "Spec",
    "SpectralSpec",
    "ToneSignal",
    "ToneSpec",
    "asked_spec",
    "load_resolved_spec",
    "load_spec",
    "parse_spec",
    "spec_to_toml",
    "warn_of_idle_choices",
]
