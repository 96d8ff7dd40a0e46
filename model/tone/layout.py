"""How a result's samples are divided into frames, and what a method says about that."""

import abc
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..errors import BadInput
from ..signals.converter import sample_range
from ..spec import AskedToneSpec, ResolvedToneSpec, Spec, ToneSpec
from ..spec.asked import MAX_DECIMATION, MAX_FRAMES
from .decimator import CicDecimator
from .estimator import Estimator
from .footprint import Footprint
from .framing import Framing

# In cycles for each decimated sample. Above it, a CIC folds in more noise and needs more stages.
HIGHEST_DECIMATED = 0.2
# Each CIC stage costs an integrator and a comb, and widens them all by log2(ratio) bits.
MAX_ORDER = 4
# A single stage is a plain block sum, whose sidelobes are only 13 dB down.
MIN_PCM_ORDER = 2
# One more than a second-order modulator's, which keeps its shaped noise out.
MIN_STREAM_ORDER = 3
# The model holds a CIC's output in int64, and this leaves it room to spare.
MAX_CIC_BITS = 62
# Decimated samples that a packet may spend on filling the CIC.
MAX_LEAD_IN = MAX_ORDER - 1
# A full-scale alias is held this far below the weakest tone.
ALIAS_MARGIN_DB = 5
# Keeps an order that is met exactly from being rounded up by floating-point error.
ORDER_SLACK = 1e-9

# Decimations tried below the greatest, as shares of it: they move the band within the frame's bins.
DECIMATION_SHARES = (0.9, 0.8, 0.7, 0.5)
# A frame of any length can make use of finer steps.
NEAR_SHARES = tuple(n / 40 for n in range(24, 41))
# With this few frames a part-frame left over is a real loss, so exact fits are tried as well.
FITTED_FRAME_COUNTS = range(2, 9)

# Below this SNR over a whole frame, one frame in thousands is lost in the noise.
SAFE_FRAME_SNR = 120
# A result's decimated samples and its input transfers. Whole results are simulated, so these
# bound the time and memory of a build.
MAX_FRAME_SAMPLES = 1 << 20
MAX_TRANSFERS = 1 << 23


@dataclass(frozen=True)
class Layout:
    spec: ToneSpec
    frame: int
    decimation: int
    frames: int

    @classmethod
    def of(cls, spec: ResolvedToneSpec) -> "Layout":
        return cls(spec, spec.core.frame, spec.core.decimation, spec.core.frames)

    @property
    def choices(self) -> dict[str, int]:
        """As `[core]` keys."""
        return {"frame": self.frame, "decimation": self.decimation, "frames": self.frames}

    @property
    def samples(self) -> int:
        """In a result, at the spec's sample rate."""
        return self.frame * self.decimation * self.frames

    @property
    def coherent(self) -> bool:
        return self.frames > 1 and self.spec.core.combine == "coherent"

    @property
    def mirrored(self) -> bool:
        return self.decimation > 1 and _is_high(self.spec)

    @property
    def band(self) -> tuple[float, float]:
        """In cycles for each decimated sample."""
        return self.decimator(order=1).band(self.spec.signal.relative_band)

    @property
    def width_bins(self) -> float:
        return (self.band[1] - self.band[0]) * self.frame

    @property
    def clearance_bins(self) -> float:
        """From the band to DC or Nyquist, where a real tone meets its own image."""
        return min(self.band[0], 0.5 - self.band[1]) * self.frame

    @property
    def lost_frames(self) -> float:
        """About how many times frames that are lost in the noise raise the error."""
        return 1 + self.frames * max(SAFE_FRAME_SNR / self.frame_snr - 1, 0)

    @property
    def spans_an_octave(self) -> bool:
        """Whether a tone and its harmonic can both lie in the band."""
        return self.spec.signal.band[1] >= 2 * self.spec.signal.band[0]

    @property
    def frame_snr(self) -> float:
        """Over a whole frame, at the spec's worst."""
        return 10 ** (self.spec.signal.snr_db[0] / 10) * self.frame * self.decimation

    def outruns(self, clocks_per_sample: int) -> bool:
        """Whether a sequencer that takes so long for each decimated sample would be too slow."""
        spec, is_speed = self.spec, self.spec.core.optimize == "speed"
        clock_hz = spec.input_rate if is_speed else spec.input.clock_hz or math.inf
        return clock_hz * self.decimation < clocks_per_sample * spec.signal.sample_rate

    def may_be_pipelined(self, clocks_per_sample: int) -> bool:
        return self.spec.core.optimize != "area" and self.outruns(clocks_per_sample)

    @property
    def framing(self) -> Framing:
        return Framing(self.frame * self.decimation, self.frames, self.coherent)

    def decimator(self, order: int | None = None, on_stream: bool = False) -> CicDecimator:
        port = self.spec.input
        return CicDecimator(
            input_span=sample_range(port),
            ternary=port.format == "ternary",
            oversampling=port.transfers_per_sample,
            decimation=self.decimation,
            order=order or self._order(),
            mirrored=self.mirrored,
            on_stream=on_stream,
        )

    @property
    def alias_proof_order(self) -> int:
        """The CIC stages that hold a full-scale alias of the decimation below the weakest tone."""
        if self.decimation == 1:
            return 1
        top = self.band[1]
        return math.ceil(_alias_db(self.spec) / (20 * math.log10((1 - top) / top)) - ORDER_SLACK)

    def _order(self) -> int:
        port = self.spec.input
        ratio = self.decimation * port.transfers_per_sample
        if ratio == 1:
            return 1
        min_order = MIN_STREAM_ORDER if port.is_stream else MIN_PCM_ORDER
        order = min(max(self.alias_proof_order, min_order), MAX_ORDER)
        return min(order, int((MAX_CIC_BITS - port.used_bits) / math.log2(ratio)))

    @property
    def lead_in(self) -> int:
        return self._order() - 1 if self.spec.input.packets else 0


class Candidate(NamedTuple):
    spec: ResolvedToneSpec
    decimator: CicDecimator
    estimator: Estimator


class Planner(abc.ABC):
    """A method's part in choosing a layout, and in filling it."""

    def __init__(self, spec: AskedToneSpec) -> None:
        self.spec = spec

    @property
    def max_order(self) -> int:
        return MAX_ORDER

    @abc.abstractmethod
    def check(self) -> None:
        """Refuse, at once, a spec that the method cannot build."""

    @abc.abstractmethod
    def is_asked_for(self) -> bool:
        """Whether the spec sets keys that only this method has."""

    @abc.abstractmethod
    def worth_trying(self, longest: int, by_choice: bool) -> list[Layout]:
        """Layouts of at most `longest` samples, smaller cores first.

        `by_choice` is true when no other method will be tried.
        """

    @abc.abstractmethod
    def footprint(self, layout: Layout) -> Footprint:
        """Of the estimator."""

    @abc.abstractmethod
    def design(self, layout: Layout) -> Candidate:
        """Train or size the estimator."""

    @abc.abstractmethod
    def variants(self, frame: int | None, longest: int) -> list[dict[str, Any]]:
        """`[core]` keys that span the method's trade of error for area, near `frame` if given."""

    def layouts(self, frames: Iterable[int], longest: int) -> Iterator[Layout]:
        """The ways to fill `longest` samples with each frame, within what the spec fixes."""
        core = self.spec.core
        for frame in [core.frame] if core.frame else frames:
            for decimation in self._decimations(frame, longest):
                max_frames = min(self.room(longest, decimation) // frame, MAX_FRAMES)
                if max_frames >= (core.frames or 1):
                    yield Layout(self.spec, frame, decimation, core.frames or max_frames)

    def room(self, longest: int, decimation: int) -> int:
        """The decimated samples that a result's frames may take."""
        longest = min(longest, MAX_TRANSFERS // self.spec.input.transfers_per_sample)
        return min(
            longest // decimation - Layout(self.spec, 1, decimation, 1).lead_in, MAX_FRAME_SAMPLES
        )

    @property
    def _max_decimation(self) -> float:
        alias_proof = 1 / (1 + 10 ** (_alias_db(self.spec) / (20 * self.max_order)))
        return min(min(HIGHEST_DECIMATED, alias_proof) / _top(self.spec), MAX_DECIMATION)

    def decimations_near_the_greatest(self, limit: int) -> list[int]:
        if self.spec.core.decimation:
            return [self.spec.core.decimation]
        greatest = min(self._max_decimation, limit)
        return self._usable(greatest * share for share in NEAR_SHARES)

    def _usable(self, wanted: Iterable[float]) -> list[int]:
        step = 2 if _is_high(self.spec) else 1
        usable = {max(int(min(d, self._max_decimation)) // step * step, 1) for d in wanted}
        return sorted(usable, reverse=True)

    def _decimations(self, frame: int, longest: int) -> list[int]:
        core = self.spec.core
        if core.decimation:
            return [core.decimation]
        max_decimation = self._max_decimation
        spare = MAX_LEAD_IN * self.spec.input.packets
        counts = core.frames or 1, *FITTED_FRAME_COUNTS
        fitting = [longest / (frame * count + spare) for count in counts]
        wanted = [
            max_decimation,
            *(max_decimation * share for share in DECIMATION_SHARES),
            *fitting,
        ]
        return self._usable(wanted)


def check_layout(spec: AskedToneSpec) -> None:
    core = spec.core
    decimation = core.decimation or 1
    if decimation > 1 and (decimation * _top(spec) >= 0.5 or (_is_high(spec) and decimation % 2)):
        limit = max(math.ceil(0.5 / _top(spec)) - 1, 1)
        even = ", and even for a band near Nyquist" if _is_high(spec) and limit > 1 else ""
        raise BadInput(
            f"core.decimation = {decimation} would fold the band: it must be at most {limit}{even}"
        )
    samples = (core.frame or 1) * (core.frames or 1)
    transfers = samples * decimation * spec.input.transfers_per_sample
    if samples > MAX_FRAME_SAMPLES:
        raise BadInput(
            f"core.frame times core.frames is {samples}: the limit is {MAX_FRAME_SAMPLES}"
        )
    if transfers > MAX_TRANSFERS:
        raise BadInput(
            f"[core] makes a result {transfers} input transfers long: the limit is {MAX_TRANSFERS}"
        )


def _alias_db(spec: Spec) -> float:
    return ALIAS_MARGIN_DB - spec.signal.level_dbfs[0]


def _is_high(spec: Spec) -> bool:
    """Whether the band is nearer to Nyquist than to DC, so that it is mirrored to be decimated."""
    return not spec.input.is_stream and spec.signal.relative_band[0] > 0.25


def _top(spec: Spec) -> float:
    """The band's edge that is furthest from DC after any mirroring, in cycles per sample."""
    low, high = spec.signal.relative_band
    return 0.5 - low if _is_high(spec) else high
