"""A spec as a user writes it. What it leaves out of `[core]` is None, for `build` to choose."""

import abc
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, StrictBool, field_validator, model_validator

from .sections import CarrierSignal, Spec, ToneSignal
from .values import (
    Combine,
    DeviceName,
    Interpolation,
    Optimize,
    Pair,
    Section,
    TrainingRecipe,
    Units,
    Weights,
    Window,
    integer,
)

MAX_DECIMATION = 4096
MAX_FRAMES = 4096
MAX_STEADY_FRAME, MAX_DECAYING_FRAME = 2048, 16384
# A second-order modulator overloads well below full scale.
STREAM_LEVELS = (-30.0, -6.0)
# A synchrophasor standard's limits cannot be met with the usual noise, levels and bits.
GRID_DEFAULTS: dict[str, dict[str, Any]] = {
    "signal": {"snr_db": (70.0, 80.0), "level_dbfs": (-9.0, -4.0)},
    "input": {"bits": 16},
}


class Choices(Section):
    """`[core]`, with the keys of every method."""

    method: Annotated[str, Field(strict=True)] | None = None
    decimation: Annotated[int, integer(1, MAX_DECIMATION)] | None = None
    frame: Annotated[int, Field(strict=True, ge=4)] | None = None
    frames: Annotated[int, integer(1, MAX_FRAMES)] | None = None
    search: Literal[8, 16, 32, 64, 128, 256, 512, 1024] | None = None
    hidden: Annotated[tuple[Units, Units], Pair] | None = None
    weight_bits: Annotated[int, integer(2, 16)] | None = None
    activation_bits: Annotated[int, integer(3, 16)] | None = None
    combine: Combine = "coherent"
    optimize: Optimize | None = None
    dsp: StrictBool | None = None
    device: DeviceName | None = None
    weights: Weights = "multibit"
    recipe: TrainingRecipe = "hertzforge"
    window: Window = "hann"
    interpolation: Interpolation = "barycentric"

    def unusual(self) -> dict[str, Any]:
        """The keys that ask for something other than what a core has by default."""
        usual = Choices(decimation=1, optimize="area", dsp=False).table()
        return {key: value for key, value in self.table().items() if value != usual.get(key)}


class AskedSpec(Spec):
    methods: ClassVar[tuple[str, ...]]
    core: Choices = Choices()

    @property
    @abc.abstractmethod
    def max_frame(self) -> int: ...

    @model_validator(mode="after")
    def _core_suits_the_kind(self) -> Self:
        if self.core.method not in (None, *self.methods):
            raise ValueError(
                f"core.method = {str(self.core.method)[:80]!r}: must be "
                f"{' or '.join(map(repr, self.methods))} for signal.kind = {self.signal.kind!r}"
            )
        if (self.core.frame or 0) > self.max_frame:
            raise ValueError(f"core.frame = {self.core.frame}: must be at most {self.max_frame}")
        return self


class AskedToneSpec(AskedSpec):
    methods = ("mlp", "fft", "phase")
    signal: ToneSignal

    @property
    def max_frame(self) -> int:
        return MAX_DECAYING_FRAME if self.signal.decay_s else MAX_STEADY_FRAME

    @model_validator(mode="before")
    @classmethod
    def _with_the_levels_of_its_input(cls, table: Any) -> Any:
        goal = table.get("goal")
        for title, keys in (
            GRID_DEFAULTS.items() if isinstance(goal, dict) and "standard" in goal else ()
        ):
            given = table.get(title, {})
            if isinstance(given, dict) and given.get("format", "pcm") == "pcm":
                table = {**table, title: keys | given}
        signal, port = table.get("signal"), table.get("input")
        is_stream = isinstance(port, dict) and port.get("format", "pcm") != "pcm"
        if is_stream and isinstance(signal, dict):
            return {**table, "signal": {"level_dbfs": STREAM_LEVELS, **signal}}
        return table

    @field_validator("signal")
    @classmethod
    def _with_dc_as_a_tone(cls, signal: ToneSignal) -> ToneSignal:
        """In a band through zero, DC is a tone like any other unless the spec says otherwise."""
        is_unsaid = signal.spans_zero and "dc" not in signal.model_fields_set
        return signal.changed(dc=0.0) if is_unsaid else signal

    @model_validator(mode="after")
    def _frame_and_fields_suit_it(self) -> Self:
        core = self.core
        if self.output.corrected:
            raise ValueError("output.corrected = true needs signal.kind = 'cfo'")
        if self.signal.decay_s and (core.frames or 1) > 1:
            raise ValueError(f"core.frames = {core.frames}: a ring-down is fitted as one frame")
        if core.combine == "mean" and core.frames != 1 and "phase_rad" in self.output.fields:
            raise ValueError("output.fields holds 'phase_rad', which needs combine = 'coherent'")
        return self


class AskedCarrierSpec(AskedSpec):
    methods = ("spectral", "autocorr", "resnet")
    signal: CarrierSignal

    @property
    def max_frame(self) -> int:
        return 4096

    @model_validator(mode="after")
    def _input_and_fields_suit_it(self) -> Self:
        method, offered = self.core.method or "spectral", ["flags"]
        offered += ["uncertainty_hz", "snr_db"] * (method == "spectral")
        if others := set(self.output.fields) - set(offered):
            raise ValueError(
                f"output.fields holds {min(others)!r}: the {method} method has only "
                f"{', '.join(map(repr, offered))}"
            )
        if self.output.corrected and self.input.channels > 1:
            raise ValueError("output.corrected = true needs input.channels = 1")
        for key in ("window_s", "standard"):
            if getattr(self.goal, key):
                raise ValueError(f"goal.{key} is for a tone, and signal.kind is 'cfo'")
        return self
