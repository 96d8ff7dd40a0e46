"""The kinds of value that a spec's keys take."""

import json
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field


def number(**limits: Any) -> Any:
    return Field(strict=True, allow_inf_nan=False, **limits)


def integer(low: int, high: int) -> Any:
    return Field(strict=True, ge=low, le=high)


def _as_pair(value: Any) -> Any:
    if isinstance(value, list | tuple) and len(value) == 2:
        return value
    raise ValueError("must be a list of two numbers")


def _as_range(value: Any) -> Any:
    return (value, value) if isinstance(value, int | float) else _as_pair(value)


def _as_names(value: Any) -> Any:
    if isinstance(value, list | tuple) and not value:
        raise ValueError("must name at least one")
    return [value] if isinstance(value, str) else value


def _in_order(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] > pair[1]:
        raise ValueError("the lower value comes first")
    return pair


Positive = Annotated[float, number(ge=1e-12, le=1e15)]
Frequency = Annotated[float, number()]
Snr = Annotated[float, number(ge=-30, le=120)]
Level = Annotated[float, number(ge=-120, le=0)]
Spacing = Annotated[float, number(ge=2, le=256)]
Modulation = Literal[
    "bpsk", "2fsk", "16qam", "4pam", "qpsk", "8psk", "pi4qpsk", "oqpsk", "gmsk", "cw"
]
InputFormat = Literal["pcm", "bitstream", "ternary", "comparator"]
FieldName = Literal["uncertainty_hz", "amplitude", "phase_rad", "rate_hz_per_s", "snr_db", "flags"]
Standard = Literal["pmu-p", "pmu-m"]
Listed = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Combine = Literal["coherent", "mean"]
Optimize = Literal["area", "speed"]
Weights = Literal["multibit", "ternary", "binary"]
TrainingRecipe = Literal["hertzforge", "paper"]
Window = Literal["hann", "none"]
Interpolation = Literal["barycentric", "quadratic", "peak"]
Names = BeforeValidator(_as_names)
Units = Annotated[int, integer(1, 16)]
Pair, Range, Ordered = (
    BeforeValidator(_as_pair),
    BeforeValidator(_as_range),
    AfterValidator(_in_order),
)
SnrRange = Annotated[tuple[Snr, Snr], Range, Ordered]
LevelRange = Annotated[tuple[Level, Level], Range, Ordered]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    def idle_keys(self) -> set[str]:
        """Those that mean nothing, given the section's other keys."""
        return set()

    def table(self) -> dict[str, Any]:
        """The keys that mean something, as TOML holds them."""
        idle = self.idle_keys()
        return {
            key: value.table() if isinstance(value, Section) else value
            for key, value in self
            if value is not None and key not in idle
        }

    def changed(self, **keys: Any) -> Self:
        return self.model_copy(update=keys)


def as_toml(value: Any) -> str:
    """A value as a message quotes it: on one line, and cut short."""
    return json.dumps(value, default=str, ensure_ascii=False)[:80]


DeviceName = Literal["ice40up5k", "ecp5-25k", "xc7a35t"]
