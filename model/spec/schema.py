"""The keys of a spec, with their defaults and limits."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    field_validator,
    model_validator,
)

from .names import name_problem


def _number(**limits: Any) -> Any:
    return Field(strict=True, allow_inf_nan=False, **limits)


def _integer(low: int, high: int) -> Any:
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


Positive = Annotated[float, _number(ge=1e-12, le=1e15)]
Frequency = Annotated[float, _number()]
Snr = Annotated[float, _number(ge=-30, le=120)]
Level = Annotated[float, _number(ge=-120, le=0)]
Spacing = Annotated[float, _number(ge=2, le=256)]
Modulation = Literal["bpsk", "2fsk", "16qam", "4pam", "qpsk", "8psk"]
Names = BeforeValidator(_as_names)
Units = Annotated[int, _integer(1, 16)]
Pair, Range, Ordered = (
    BeforeValidator(_as_pair),
    BeforeValidator(_as_range),
    AfterValidator(_in_order),
)

MIN_RELATIVE_BAND = 1e-6
MAX_DECIMATION = 4096
MAX_FRAMES = 4096
# A second-order modulator overloads well below full scale.
STREAM_LEVELS = (-30.0, -6.0)
CARRIER_DEFAULTS = {"snr_db": (-10.0, 30.0), "level_dbfs": (-30.0, -12.0)}
LONGEST_FRAMES = {"tone": 1024, "cfo": 4096}


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Signal(Section):
    kind: Literal["tone", "cfo"] = "tone"
    sample_rate: Positive
    band: Annotated[tuple[Frequency, Frequency], Pair, Ordered]
    snr_db: Annotated[tuple[Snr, Snr], Range, Ordered] = (10.0, 40.0)
    level_dbfs: Annotated[tuple[Level, Level], Range, Ordered] = (-30.0, -3.0)
    dc: Annotated[float, _number(ge=0, le=0.9)] = 0.02
    harmonics_dbc: Annotated[float, Field(strict=True)] = -40.0
    modulations: Annotated[tuple[Modulation, ...], Names] = ("bpsk", "2fsk", "16qam", "4pam")
    samples_per_symbol: Annotated[tuple[Spacing, Spacing], Range, Ordered] = (4.0, 16.0)

    @field_validator("harmonics_dbc")
    @classmethod
    def _weaker_than_the_tone(cls, value: float) -> float:
        if not value <= -6:
            raise ValueError("must be at most -6, or -inf for none")
        return value

    @model_validator(mode="after")
    def _band_can_be_sampled(self) -> Self:
        low, high = self.band
        stated = f"signal.band = [{low:.10g}, {high:.10g}]"
        nyquist = self.sample_rate / 2
        if low <= 0 and not self.is_complex:
            raise ValueError(
                f"{stated}: a tone's band must start above 0 Hz. For I/Q, set kind = 'cfo'"
            )
        if low <= -nyquist:
            raise ValueError(
                f"{stated}: must start above {-nyquist:.10g} Hz (minus half of sample_rate)"
            )
        if high >= nyquist:
            raise ValueError(
                f"{stated}: must end below the Nyquist frequency, {nyquist:.10g} Hz "
                "(half of sample_rate)"
            )
        if high - low < MIN_RELATIVE_BAND * self.sample_rate:
            raise ValueError(
                f"{stated}: must be at least {MIN_RELATIVE_BAND * self.sample_rate:g} Hz wide "
                "(a millionth of sample_rate)"
            )
        return self

    @property
    def is_complex(self) -> bool:
        return self.kind == "cfo"

    @property
    def highest_hz(self) -> float:
        """The band's farthest point from zero."""
        return max(map(abs, self.band))

    @property
    def relative_band(self) -> tuple[float, float]:
        """The band in cycles per sample."""
        return self.band[0] / self.sample_rate, self.band[1] / self.sample_rate

    @property
    def amplitudes(self) -> tuple[float, float]:
        """The weakest and strongest level, as a share of full scale."""
        return math.pow(10, self.level_dbfs[0] / 20), math.pow(10, self.level_dbfs[1] / 20)


class Input(Section):
    format: Literal["pcm", "bitstream", "ternary", "comparator"] = "pcm"
    bits: Annotated[int, _integer(2, 24)] = 12
    encoding: Literal["signed", "offset"] = "signed"
    packets: StrictBool = False
    oversampling: Annotated[int, _integer(8, 256)] = 64
    modulator_order: Annotated[int, _integer(1, 2)] = 2
    clock_hz: Positive | None = None
    resistor_ohms: Positive | None = None
    capacitor_farads: Annotated[float, _number(ge=1e-13, le=1)] | None = None

    @model_validator(mode="after")
    def _keys_suit_the_format(self) -> Self:
        if self.packets and self.is_stream:
            raise ValueError(f"input.packets = true needs format = 'pcm', not {self.format!r}")
        if self.format == "comparator" and self.clock_hz is None:
            raise ValueError("input.format = 'comparator' needs input.clock_hz")
        return self

    @property
    def is_stream(self) -> bool:
        return self.format != "pcm"

    @property
    def transfers_per_sample(self) -> int:
        return self.oversampling if self.is_stream else 1

    @property
    def used_bits(self) -> int:
        return {"pcm": self.bits, "ternary": 2}.get(self.format, 1)

    @property
    def width(self) -> int:
        """Bits of `s_axis_tdata` or `sense` for one number."""
        return 1 if self.format == "comparator" else 8 * math.ceil(self.used_bits / 8)


class Goal(Section):
    results_per_second: Positive | None = None
    rms_error_hz: Positive | None = None


class Core(Section):
    method: Annotated[str, Field(strict=True)] | None = None
    decimation: Annotated[int, _integer(1, MAX_DECIMATION)] | None = None
    frame: Annotated[int, Field(strict=True, ge=4)] | None = None
    frames: Annotated[int, _integer(1, MAX_FRAMES)] | None = None
    hidden: Annotated[tuple[Units, Units], Pair] | None = None
    weight_bits: Annotated[int, _integer(2, 16)] | None = None
    activation_bits: Annotated[int, _integer(3, 16)] | None = None
    combine: Literal["coherent", "mean"] = "coherent"
    optimize: Literal["area", "speed"] = "area"
    dsp: StrictBool = False
    weights: Literal["multibit", "ternary", "binary"] = "multibit"
    recipe: Literal["hertzforge", "paper"] = "hertzforge"
    window: Literal["hann", "none"] = "hann"
    interpolation: Literal["barycentric", "quadratic", "peak"] = "barycentric"


class Spec(Section):
    name: Annotated[str, Field(strict=True)] = "core"
    seed: Annotated[int, _integer(0, 2**63 - 1)] = 0
    signal: Signal
    input: Input = Input()
    goal: Goal = Goal()
    core: Core = Core()

    @model_validator(mode="before")
    @classmethod
    def _with_the_ranges_of_its_kind(cls, table: Any) -> Any:
        signal, port = table.get("signal"), table.get("input")
        if not isinstance(signal, dict):
            return table
        if signal.get("kind") == "cfo":
            return {**table, "signal": CARRIER_DEFAULTS | signal}
        if isinstance(port, dict) and port.get("format", "pcm") != "pcm":
            return {**table, "signal": {"level_dbfs": STREAM_LEVELS, **signal}}
        return table

    @field_validator("name")
    @classmethod
    def _legal(cls, name: str) -> str:
        if problem := name_problem(name):
            raise ValueError(problem)
        return name

    @model_validator(mode="after")
    def _keys_suit_the_kind(self) -> Self:
        if self.signal.is_complex and self.input.is_stream:
            raise ValueError(
                f"input.format = {self.input.format!r}: must be 'pcm' for signal.kind = 'cfo'"
            )
        if (self.core.frame or 0) > (longest := LONGEST_FRAMES[self.signal.kind]):
            raise ValueError(f"core.frame = {self.core.frame}: must be at most {longest}")
        return self

    @model_validator(mode="after")
    def _input_can_carry_the_signal(self) -> Self:
        one_step_dbfs = -20 * math.log10(2) * (self.input.bits - 1)
        if not self.input.is_stream and self.signal.level_dbfs[0] < one_step_dbfs:
            raise ValueError(
                f"signal.level_dbfs starts at {self.signal.level_dbfs[0]:g}: below one step of "
                f"input.bits = {self.input.bits}, which is {one_step_dbfs:.1f} dBFS"
            )
        if self.input.clock_hz is not None and self.input.clock_hz < self.input_rate:
            raise ValueError(
                f"input.clock_hz = {self.input.clock_hz:.10g}: must be at least the input's "
                f"rate, {self.input_rate:.10g} Hz"
            )
        if self.input.format == "comparator":
            multiple = self.clocks_per_input * self.input_rate
            if not math.isclose(self.input.clock_hz or 0, multiple, rel_tol=1e-9):
                raise ValueError(
                    f"input.clock_hz = {self.input.clock_hz:.10g}: must be a whole multiple of "
                    f"the loop's rate, {self.input_rate:.10g} Hz, such as {multiple:.10g}"
                )
        return self

    @property
    def input_width(self) -> int:
        return self.input.width * (2 if self.signal.is_complex else 1)

    @property
    def input_rate(self) -> float:
        """Input transfers a second."""
        return self.signal.sample_rate * self.input.transfers_per_sample

    @property
    def clocks_per_input(self) -> int:
        """How often a comparator loop decides."""
        return round((self.input.clock_hz or self.input_rate) / self.input_rate)

    def with_core(self, **choices: Any) -> "Spec":
        return self.model_copy(update={"core": self.core.model_copy(update=choices)})
