"""What an asked spec and a resolved one have in common: the signal, the input and the goal."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    StrictBool,
    field_validator,
    model_validator,
)

from .names import name_problem
from .values import (
    FieldName,
    Frequency,
    InputFormat,
    LevelRange,
    Listed,
    Modulation,
    Names,
    Ordered,
    Pair,
    Positive,
    Range,
    Section,
    SnrRange,
    Spacing,
    Standard,
    integer,
    number,
)

MIN_RELATIVE_BAND = 1e-6
MAX_INTERFERENCE_DBC = 40
MAX_CHANNELS = 64
CLEAR_MARGIN_DB, CLEAN_MARGIN_DB = 10, 25
# 99.9% of normal errors are within 3.3 deviations, and a band's worst part is worse than its mean.
MAX_OVER_RMS = 4
KEYS_OF_FORMAT = {
    "pcm": ("bits", "encoding", "packets", "packets_per_second", "channels"),
    "bitstream": ("oversampling", "modulator_order"),
    "ternary": ("oversampling", "modulator_order"),
    "comparator": ("oversampling", "resistor_ohms", "capacitor_farads"),
}


class Signal(Section):
    """`[signal]`. Each kind has a type of its own."""

    kind: Literal["tone", "cfo"]
    sample_rate: Positive
    band: Annotated[tuple[Frequency, Frequency], Pair, Ordered]
    snr_db: SnrRange
    level_dbfs: LevelRange
    dc: Annotated[float, number(ge=0, le=0.9)] = 0.02

    @model_validator(mode="after")
    def _band_can_be_sampled(self) -> Self:
        low, high = self.band
        stated = f"signal.band = [{low:.10g}, {high:.10g}]"
        nyquist = self.sample_rate / 2
        if low <= 0 and not self.is_complex:
            raise ValueError(
                f"{stated}: a real tone's band must start above 0 Hz. For I/Q, set complex = true "
                "for a tone, or kind = 'cfo' for a modulated carrier"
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
    def clear_snr_db(self) -> float:
        """From here up, hardly any result within the spec may be flagged."""
        return min(self.snr_db[0] + CLEAR_MARGIN_DB, self.snr_db[1])

    @property
    def clean_snr_db(self) -> float:
        """Up to here a core is held near the bound. A bias shows long before."""
        return min(self.snr_db[0] + CLEAN_MARGIN_DB, self.snr_db[1])

    def narrowed(self, snr_db: float, level_dbfs: float | None = None) -> Self:
        """The same signal at one SNR, and perhaps at one level."""
        levels = self.level_dbfs if level_dbfs is None else (level_dbfs, level_dbfs)
        return self.changed(snr_db=(snr_db, snr_db), level_dbfs=levels)

    @property
    def is_complex(self) -> bool:
        return self.kind == "cfo"

    @property
    def spans_zero(self) -> bool:
        return self.band[0] <= 0 <= self.band[1]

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


class ToneSignal(Signal):
    kind: Literal["tone", "cfo"] = "tone"
    snr_db: SnrRange = (10.0, 40.0)
    level_dbfs: LevelRange = (-30.0, -3.0)
    harmonics_dbc: Annotated[float, Field(strict=True)] = -40.0
    interference_dbc: Annotated[float, Field(strict=True)] = -math.inf

    complex: StrictBool = False
    drift_hz_per_s: Annotated[float, number(ge=0)] | None = None
    decay_s: Annotated[tuple[Positive, Positive], Range, Ordered] | None = None

    def idle_keys(self) -> set[str]:
        idle = {"interference_dbc": self.interference_dbc == -math.inf, "complex": not self.complex}
        return {key for key, is_idle in idle.items() if is_idle}

    @property
    def is_complex(self) -> bool:
        return self.complex

    @property
    def relative_drift(self) -> float:
        """In cycles per sample, for each sample."""
        return (self.drift_hz_per_s or 0) / self.sample_rate**2

    @property
    def relative_decays(self) -> tuple[float, float]:
        """The slowest and the fastest, in nepers for each sample."""
        if self.decay_s is None:
            return 0, 0
        return 1 / (self.decay_s[1] * self.sample_rate), 1 / (self.decay_s[0] * self.sample_rate)

    def at_its_fastest_decay(self) -> Self:
        return self.changed(decay_s=self.decay_s and (self.decay_s[0],) * 2)

    def clearance(self, band: tuple[float, float]) -> float:
        """From a band in cycles per sample, to where a tone is confused with its image or DC."""
        if not self.complex:
            return min(band[0], 0.5 - band[1])
        return min(map(abs, band)) if self.dc and not self.spans_zero else 0.5

    @field_validator("interference_dbc")
    @classmethod
    def _not_overwhelming(cls, value: float) -> float:
        if not value <= MAX_INTERFERENCE_DBC:
            raise ValueError(f"must be at most {MAX_INTERFERENCE_DBC}, or -inf for none")
        return value

    @field_validator("harmonics_dbc")
    @classmethod
    def _weaker_than_the_tone(cls, value: float) -> float:
        if not value <= -6:
            raise ValueError("must be at most -6, or -inf for none")
        return value


class CarrierSignal(Signal):
    kind: Literal["tone", "cfo"] = "cfo"
    snr_db: SnrRange = (-10.0, 30.0)
    level_dbfs: LevelRange = (-30.0, -12.0)
    modulations: Annotated[tuple[Modulation, ...], Names] = ("bpsk", "2fsk", "16qam", "4pam")
    samples_per_symbol: Annotated[tuple[Spacing, Spacing], Range, Ordered] = (4.0, 16.0)


class Input(Section):
    """`[input]`."""

    format: InputFormat = "pcm"
    bits: Annotated[int, integer(2, 24)] = 12
    encoding: Literal["signed", "offset"] = "signed"
    packets: StrictBool = False
    packets_per_second: Positive | None = None
    channels: Annotated[int, integer(1, MAX_CHANNELS)] = 1
    oversampling: Annotated[int, integer(8, 256)] = 64
    modulator_order: Annotated[int, integer(1, 2)] = 2
    clock_hz: Positive | None = None
    resistor_ohms: Positive | None = None
    capacitor_farads: Annotated[float, number(ge=1e-13, le=1)] | None = None

    @model_validator(mode="after")
    def _keys_suit_the_format(self) -> Self:
        if self.packets and self.is_stream:
            raise ValueError(f"input.packets = true needs format = 'pcm', not {self.format!r}")
        if self.packets_per_second and not self.packets:
            raise ValueError("input.packets_per_second needs input.packets = true")
        if self.channels > 1 and self.is_stream:
            raise ValueError(
                f"input.channels = {self.channels} needs format = 'pcm', not {self.format!r}"
            )
        if self.format == "comparator" and self.clock_hz is None:
            raise ValueError("input.format = 'comparator' needs input.clock_hz")
        return self

    def idle_keys(self) -> set[str]:
        of_others = {key for keys in KEYS_OF_FORMAT.values() for key in keys}
        alone = {"channels"} if self.channels == 1 else set()
        return of_others - set(KEYS_OF_FORMAT[self.format]) | alone

    @property
    def is_stream(self) -> bool:
        return self.format != "pcm"

    @property
    def transfers_per_sample(self) -> int:
        return self.oversampling if self.is_stream else 1

    @property
    def used_bits(self) -> int:
        return {"pcm": self.bits, "ternary": 2}.get(self.format, 1)


class OutputKeys(Section):
    """`[output]`."""

    fields: Annotated[tuple[FieldName, ...], Listed] = ()
    corrected: StrictBool = False

    def idle_keys(self) -> set[str]:
        return {key for key, value in self if not value}

    @field_validator("fields")
    @classmethod
    def _each_once(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if len(set(names)) < len(names):
            raise ValueError("names a field twice")
        return names


class Goal(Section):
    """`[goal]`."""

    results_per_second: Positive | None = None
    rms_error_hz: Positive | None = None
    max_error_hz: Positive | None = None
    window_s: Positive | None = None
    standard: Standard | None = None

    @property
    def planned_error_hz(self) -> float | None:
        """The RMS error that meets both goals of error."""
        from_the_max = self.max_error_hz and self.max_error_hz / MAX_OVER_RMS
        return min(filter(None, (self.rms_error_hz, from_the_max)), default=None)


class Spec(Section):
    """Either an `AskedSpec`, as a user wrote it, or a `ResolvedSpec`, with every choice made."""

    name: Annotated[str, Field(strict=True)] = "core"
    seed: Annotated[int, integer(0, 2**63 - 1)] = 0
    signal: Signal
    input: Input = Input()
    output: OutputKeys = OutputKeys()
    goal: Goal = Goal()
    core: Section

    def idle_keys(self) -> set[str]:
        return set() if self.output.table() else {"output"}

    @field_validator("name")
    @classmethod
    def _legal(cls, name: str) -> str:
        if problem := name_problem(name):
            raise ValueError(problem)
        return name

    @model_validator(mode="after")
    def _input_can_carry_the_signal(self) -> Self:
        one_step_dbfs = -20 * math.log10(2) * (self.input.bits - 1)
        if not self.input.is_stream and self.signal.level_dbfs[0] < one_step_dbfs:
            raise ValueError(
                f"signal.level_dbfs starts at {self.signal.level_dbfs[0]:g}: below one step of "
                f"input.bits = {self.input.bits}, which is {one_step_dbfs:.1f} dBFS"
            )
        if self.input.clock_hz is not None and self.input.clock_hz < self.transfer_rate:
            raise ValueError(
                f"input.clock_hz = {self.input.clock_hz:.10g}: must be at least the input's "
                f"rate, {self.transfer_rate:.10g} Hz"
            )
        packets = self.input.packets_per_second or 0
        if packets > self.signal.sample_rate:
            raise ValueError(f"input.packets_per_second = {packets:g}: is above signal.sample_rate")
        if 0 < packets < (self.goal.results_per_second or 0):
            raise ValueError(
                f"goal.results_per_second = {self.goal.results_per_second:g}: each packet gives "
                f"one result, and input.packets_per_second = {packets:g}"
            )
        if self.input.is_stream and self.signal.is_complex:
            raise ValueError(f"input.format = {self.input.format!r}: must be 'pcm' for I/Q")
        if self.input.format == "comparator":
            multiple = self.clocks_per_input * self.input_rate
            if not math.isclose(self.input.clock_hz or 0, multiple, rel_tol=1e-9):
                raise ValueError(
                    f"input.clock_hz = {self.input.clock_hz:.10g}: must be a whole multiple of "
                    f"the loop's rate, {self.input_rate:.10g} Hz, such as {multiple:.10g}"
                )
        return self

    @property
    def input_rate(self) -> float:
        """Input transfers a second, for one channel."""
        return self.signal.sample_rate * self.input.transfers_per_sample

    @property
    def transfer_rate(self) -> float:
        """The same for all channels together."""
        return self.input_rate * self.input.channels

    @property
    def clocks_per_input(self) -> int:
        """How often a comparator loop decides."""
        return round((self.input.clock_hz or self.input_rate) / self.input_rate)

    def with_core(self, **keys: Any) -> Self:
        return self.changed(core=self.core.changed(**keys))

    def with_input(self, **keys: Any) -> Self:
        return self.changed(input=self.input.changed(**keys))
