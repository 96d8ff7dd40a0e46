"""A spec as a user writes it. What it leaves out of `[core]` is None, for `build` to choose."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, StrictBool, model_validator

from .sections import CarrierSignal, Spec, ToneSignal
from .values import (
    Combine,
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
# A second-order modulator overloads well below full scale.
STREAM_LEVELS = (-30.0, -6.0)


class Choices(Section):
    """`[core]`, with the keys of every method."""

    method: Annotated[str, Field(strict=True)] | None = None
    decimation: Annotated[int, integer(1, MAX_DECIMATION)] | None = None
    frame: Annotated[int, Field(strict=True, ge=4)] | None = None
    frames: Annotated[int, integer(1, MAX_FRAMES)] | None = None
    hidden: Annotated[tuple[Units, Units], Pair] | None = None
    weight_bits: Annotated[int, integer(2, 16)] | None = None
    activation_bits: Annotated[int, integer(3, 16)] | None = None
    combine: Combine = "coherent"
    optimize: Optimize | None = None
    dsp: StrictBool | None = None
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
    max_frame: ClassVar[int]
    core: Choices = Choices()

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
    max_frame = 1024
    signal: ToneSignal

    @model_validator(mode="before")
    @classmethod
    def _with_the_levels_of_its_input(cls, table: Any) -> Any:
        signal, port = table.get("signal"), table.get("input")
        is_stream = isinstance(port, dict) and port.get("format", "pcm") != "pcm"
        if is_stream and isinstance(signal, dict):
            return {**table, "signal": {"level_dbfs": STREAM_LEVELS, **signal}}
        return table


class AskedCarrierSpec(AskedSpec):
    methods = ("autocorr", "resnet")
    max_frame = 4096
    signal: CarrierSignal

    @model_validator(mode="after")
    def _input_and_fields_suit_it(self) -> Self:
        if others := set(self.output.fields) - {"flags"}:
            raise ValueError(
                f"output.fields holds {min(others)!r}: a carrier core has only 'flags'"
            )
        if self.input.is_stream:
            raise ValueError(
                f"input.format = {self.input.format!r}: must be 'pcm' for signal.kind = 'cfo'"
            )
        return self
