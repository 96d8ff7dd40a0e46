"""A spec with every choice made. Each method has a type, which holds only that method's keys."""

import logging
from typing import Any, Literal, Self

from .asked import AskedSpec, AskedToneSpec
from .sections import CarrierSignal, Spec, ToneSignal
from .values import (
    Combine,
    DeviceName,
    Interpolation,
    Optimize,
    Section,
    TrainingRecipe,
    Weights,
    Window,
    as_toml,
)

log = logging.getLogger(__name__)


class ResolvedCore(Section):
    method: str
    frame: int
    frames: int
    optimize: Optimize | None = "area"
    """None for a core between the two, which is as fast as its clock needs."""
    dsp: bool = False
    device: DeviceName | None = None


class ToneCore(ResolvedCore):
    decimation: int
    combine: Combine = "coherent"

    def idle_keys(self) -> set[str]:
        idle = {"dsp": self.optimize == "area" and not self.dsp, "combine": self.frames == 1}
        return {key for key, is_idle in idle.items() if is_idle}


class MlpCore(ToneCore):
    method: Literal["mlp"] = "mlp"
    hidden: tuple[int, int]
    weight_bits: int | None = None
    """None where training finds a length for each layer."""
    activation_bits: int | None = None
    weights: Weights = "multibit"
    recipe: TrainingRecipe = "hertzforge"


class FftCore(ToneCore):
    method: Literal["fft"] = "fft"
    window: Window = "hann"
    interpolation: Interpolation = "barycentric"


class PhaseCore(ToneCore):
    method: Literal["phase"] = "phase"
    search: int | None = None
    """The samples that its transform sees, where they are fewer than the frame allows."""


class AutocorrCore(ResolvedCore):
    method: Literal["autocorr"] = "autocorr"
    activation_bits: int = 4

    def idle_keys(self) -> set[str]:
        return {"dsp"}


class SpectralCore(ResolvedCore):
    method: Literal["spectral"] = "spectral"

    def idle_keys(self) -> set[str]:
        return {"dsp"}


class ResnetCore(ResolvedCore):
    method: Literal["resnet"] = "resnet"
    weight_bits: int = 8
    activation_bits: int = 8
    dsp: bool = True

    def idle_keys(self) -> set[str]:
        return {"optimize"}


class ResolvedSpec(Spec):
    core: ResolvedCore

    @classmethod
    def of(cls, asked: "AskedSpec | ResolvedSpec", **chosen: Any) -> Self:
        """The asked spec with these `[core]` keys filled in, and other methods' keys left out."""
        core: Any = cls.model_fields["core"].annotation
        keys = asked.core.table() | chosen
        own = {key: value for key, value in keys.items() if key in core.model_fields}
        return cls(**dict(asked) | {"core": core(**own)})


class ResolvedToneSpec(ResolvedSpec):
    signal: ToneSignal
    core: ToneCore


class MlpSpec(ResolvedToneSpec):
    core: MlpCore


class FftSpec(ResolvedToneSpec):
    core: FftCore


class PhaseSpec(ResolvedToneSpec):
    core: PhaseCore


class ResolvedCarrierSpec(ResolvedSpec):
    signal: CarrierSignal


class AutocorrSpec(ResolvedCarrierSpec):
    core: AutocorrCore


class SpectralSpec(ResolvedCarrierSpec):
    core: SpectralCore


class ResnetSpec(ResolvedCarrierSpec):
    core: ResnetCore


SPEC_OF_METHOD: dict[str, type[ResolvedSpec]] = {
    "mlp": MlpSpec,
    "fft": FftSpec,
    "phase": PhaseSpec,
    "spectral": SpectralSpec,
    "autocorr": AutocorrSpec,
    "resnet": ResnetSpec,
}

ToneSpec = AskedToneSpec | ResolvedToneSpec


def warn_of_idle_choices(asked: AskedSpec, resolved: ResolvedSpec) -> None:
    used = resolved.core.table()
    for key, value in asked.core.unusual().items():
        if key not in used:
            log.warning("core.%s = %s has no effect on this core", key, as_toml(value))
