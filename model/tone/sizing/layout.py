"""How a result's samples are divided into frames, and what a method says about that."""

import abc
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from ...blocks.cic import CicDecimator
from ...core.goals import samples_at_rate
from ...errors import BadInput
from ...plan.cost import Size
from ...signals.converter import sample_range
from ...spec import AskedToneSpec, ResolvedToneSpec, Spec, ToneSpec
from ...spec.asked import MAX_DECIMATION, MAX_FRAMES
from ..frames.bounds import Framing
from ..frames.estimator import Estimator
from .footprint import Footprint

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
# The Hann window and a tone between bins take half of a search's SNR.
SEARCH_SNR = 2 * SAFE_FRAME_SNR
# A result's decimated samples and its input transfers. Whole results are simulated, so these
# bound the time and memory of a build.
MAX_FRAME_SAMPLES = 1 << 20
MAX_TRANSFERS = 1 << 23
# A window may be this many periods long.
MAX_OVERLAP = 1024
# A period is cut to whole frames if that keeps this share of it.
WORTH_SHARING = 0.94
# Left unsaid, a frequency may drift during one result by this share of itself, as a grid's does,
DRIFT = 0.002
# by this share of the band, beyond which it would pass for a change of note,
DRIFT_OF_BAND = 0.006
# by this many turns over the result's length,
MAX_DRIFT_TURNS = 2
# and in each frame by this many bins for each unit of the noise, under which the sweep then stays.
SWEEP_UNDER_NOISE = 1.5
# Within this many bins of DC, a tone cannot be told from it.
BLIND_BINS = 2


@dataclass(frozen=True)
class Layout:
    spec: ToneSpec
    frame: int
    decimation: int
    frames: int
    sweeps: bool | None = None
    """Whether the spec's drift is more than slight. A layout made from another keeps the answer."""
    is_hurried: bool = False
    """Whether a sequencer is too slow for it, so that its search should be as short as will do."""
    is_pressed: bool = False
    """Whether even that search needs a parallel transform, so that a rougher one will pay."""

    is_mixed: bool = False
    """Whether its frames are a mixer's blocks. One more then goes ahead of them."""

    def __post_init__(self) -> None:
        if self.sweeps is None:
            asked = self.spec.signal.drift_hz_per_s or 0
            object.__setattr__(self, "sweeps", asked > 0 and asked > self.slight_drift_hz_per_s)

    @classmethod
    def of(cls, spec: ResolvedToneSpec, is_mixed: bool = False) -> "Layout":
        core = spec.core
        return cls(spec, core.frame, core.decimation, core.frames - is_mixed, is_mixed=is_mixed)

    @property
    def choices(self) -> dict[str, int]:
        """As `[core]` keys."""
        frames = self.frames + self.is_mixed
        return {"frame": self.frame, "decimation": self.decimation, "frames": frames}

    @property
    def samples(self) -> int:
        """In a result, at the spec's sample rate."""
        return self.frame * self.decimation * self.frames

    @property
    def hop(self) -> int | None:
        """Decimated samples from one result to the next, where their windows overlap."""
        period = overlapping_period(self.spec)
        if period is None or period >= self.samples:
            return None
        hop = period // self.decimation
        # With whole frames in it, results share those frames' work.
        whole = hop - hop % self.frame
        return whole if whole >= WORTH_SHARING * hop else hop

    @property
    def repeats(self) -> float:
        """How many times the work on a sample is done."""
        if self.hop is None or self.hop % self.frame == 0:
            return 1
        return self.frame * self.frames / self.hop

    def wants(self, *fields: str) -> bool:
        return not set(fields).isdisjoint(self.spec.output.fields)

    @property
    def slight_drift_hz_per_s(self) -> float:
        """The drift that a core bears without being made for it, to two digits."""
        signal, frame = self.spec.signal, self.frame * self.decimation
        (low, high), snr_db = signal.relative_band, signal.snr_db[0]
        sweeps = [
            DRIFT * max(high, -low),
            DRIFT_OF_BAND * (high - low),
            MAX_DRIFT_TURNS / self.samples,
            SWEEP_UNDER_NOISE
            / math.sqrt(10 ** (snr_db / 10) * self.decimation)
            * self.frames
            / frame,
        ]
        if self.frames == 1 < frame and (signal.decay_s or self.wants("phase_rad")):
            sweeps.append(self.framing.bound(snr_db))
        return float(f"{min(sweeps) / self.samples * signal.sample_rate**2:.2g}")

    @property
    def drift_hz_per_s(self) -> float:
        asked = self.spec.signal.drift_hz_per_s
        return self.slight_drift_hz_per_s if asked is None else asked

    @property
    def drift(self) -> float:
        """In cycles per sample, for each sample at the spec's rate."""
        return self.drift_hz_per_s / self.spec.signal.sample_rate**2

    @property
    def sweep_bins(self) -> float:
        """How far a sweep may move the tone during one frame."""
        return self.drift * (self.frame * self.decimation) ** 2 if self.sweeps else 0

    @property
    def time_constants(self) -> float:
        """The most of a ring-down's that a frame may hold."""
        return self.spec.signal.relative_decays[1] * self.frame * self.decimation

    @property
    def blind(self) -> float:
        """Where I/Q has DC within its band, how far from zero that hides a tone."""
        signal = self.spec.signal
        if not (signal.spans_zero and signal.dc):
            return 0
        return max(BLIND_BINS, self.time_constants / 2) / (self.frame * self.decimation)

    @property
    def coherent(self) -> bool:
        return self.frames > 1 and self.spec.core.combine == "coherent"

    @property
    def mirrored(self) -> bool:
        return self.decimation > 1 and _is_high(self.spec)

    @property
    def swept_band(self) -> tuple[float, float]:
        """In cycles per sample. A sweep takes a result's outer frames beyond the spec's band."""
        low, high = self.spec.signal.relative_band
        if not self.sweeps:
            return low, high
        beyond = self.sweep_bins * (self.frames - 1) / (2 * self.frame * self.decimation)
        # It may take them only halfway to where they would fold.
        limit = 0.5 / self.decimation
        floor, ceiling = (
            (0.5 - limit, 0.5) if self.mirrored else (-limit * self.spec.signal.is_complex, limit)
        )
        return max(low - beyond, (low + floor) / 2), min(high + beyond, (high + ceiling) / 2)

    @property
    def band(self) -> tuple[float, float]:
        """The same, in cycles for each decimated sample."""
        return self.decimator(order=1).band(self.swept_band)

    @property
    def width_bins(self) -> float:
        return (self.band[1] - self.band[0]) * self.frame

    @property
    def clearance_bins(self) -> float:
        """From the band to DC or Nyquist, where a real tone meets its own image."""
        return self.spec.signal.clearance(self.band) * self.frame

    @property
    def lost_frames(self) -> float:
        """About how many times frames that are lost in the noise raise the error."""
        return 1 + self.frames * max(SAFE_FRAME_SNR / self.frame_snr - 1, 0)

    @property
    def spans_an_octave(self) -> bool:
        """Whether a tone and its harmonic can both lie in the band."""
        nearer, further = sorted(map(abs, self.spec.signal.band))
        return self.spec.signal.spans_zero or further >= 2 * nearer

    @property
    def frame_snr(self) -> float:
        """Over a whole frame, at the spec's worst."""
        signal = self.spec.signal
        return (
            10 ** (signal.snr_db[0] / 10) * self.frame * self.decimation * (1 + signal.is_complex)
        )

    @property
    def load(self) -> float:
        """Samples a second that the core works on, before decimation."""
        return self.spec.signal.sample_rate * self.spec.input.channels * self.repeats

    @property
    def framing(self) -> Framing:
        return Framing(
            self.frame * self.decimation, self.frames, self.coherent, self.spec.signal.is_complex
        )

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
            is_complex=self.spec.signal.is_complex,
        )

    @property
    def alias_proof_order(self) -> int:
        """The CIC stages that hold a full-scale alias of the decimation below the weakest tone."""
        if self.decimation == 1:
            return 1
        top = max(map(abs, self.decimator(order=1).band(self.spec.signal.relative_band)))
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
        """A ring-down's first window is its best, so that too must not wait for a decimator."""
        if self.is_mixed:
            return self.frame
        is_ring_down = self.spec.signal.decay_s and not overlapping_period(self.spec)
        return self._order() - 1 if self.spec.input.packets or is_ring_down else 0


class Candidate(NamedTuple):
    spec: ResolvedToneSpec
    decimator: CicDecimator
    estimator: Estimator

    @property
    def layout(self) -> Layout:
        return Layout.of(self.spec, self.estimator.is_mixed)


class Planner(abc.ABC):
    """A method's part in choosing a layout, and in filling it."""

    def __init__(self, spec: AskedToneSpec) -> None:
        self.spec = spec

    @property
    def max_order(self) -> int:
        return MAX_ORDER

    def check(self) -> None:
        """Refuse, at once, a spec that the method cannot build."""
        if self.spec.signal.decay_s:
            raise BadInput("signal.decay_s needs core.method = 'phase', and no other method's keys")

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

    def sketch(self, layout: Layout) -> Candidate | None:
        """An estimator of about the right size with no trials behind it, to count clocks on."""
        return None

    def for_speed(self, longest: int, usual: Iterable[Layout]) -> list[Layout]:
        """Further layouts, for when a sequencer is too slow for the `usual` ones."""
        return []

    def smaller(self, layout: Layout, size: Size) -> list[Layout]:
        """Further layouts that may need less than the hardware that this one does."""
        return []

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
        single = Layout(self.spec, 1, decimation, 1)
        room = min(longest // decimation - single.lead_in, MAX_FRAME_SAMPLES)
        if window := window_samples(self.spec):
            room = min(room, window // decimation - single.decimator().history)
        return room

    @property
    def _max_decimation(self) -> float:
        alias_proof = 1 / (1 + 10 ** (_alias_db(self.spec) / (20 * self.max_order)))
        limit = min(overlapping_period(self.spec) or MAX_DECIMATION, MAX_DECIMATION)
        return min(min(HIGHEST_DECIMATED, alias_proof) / _top(self.spec), limit)

    def decimations_near_the_greatest(self, limit: int) -> list[int]:
        if self.spec.core.decimation:
            return [self.spec.core.decimation]
        greatest = min(self._max_decimation, limit)
        return self._usable(greatest * share for share in NEAR_SHARES)

    def _usable(self, wanted: Iterable[float]) -> list[int]:
        step = 2 if _is_high(self.spec) else 1
        usable = {max(int(min(d, self._max_decimation)) // step * step, 1) for d in wanted}
        if period := overlapping_period(self.spec):
            # One that divides the period gives exactly the rate of results that was asked for.
            divisors = [d for d in range(1, max(usable) + 1) if not period % d and not d % step]
            near = [max((d for d in divisors if d <= one), default=1) for one in usable]
            usable = {d for d, one in zip(near, usable, strict=True) if 2 * d > one} or usable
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


def window_samples(spec: Spec) -> int | None:
    """The most that `goal.window_s` lets a result depend on."""
    window_s = spec.goal.window_s
    return samples_at_rate(spec.signal.sample_rate, 1 / window_s) if window_s else None


def overlapping_period(spec: Spec) -> int | None:
    """Samples from one result to the next, if the spec lets a window be longer than that."""
    rate, window = spec.goal.results_per_second, window_samples(spec)
    if not (rate and window) or spec.input.packets:
        return None
    period = samples_at_rate(spec.signal.sample_rate, rate)
    return period if window > period else None


def check_layout(spec: AskedToneSpec) -> None:
    period, window = overlapping_period(spec), window_samples(spec) or 0
    if period is not None and (
        window > MAX_OVERLAP * period or period < (spec.core.decimation or 1)
    ):
        raise BadInput(
            f"goal.results_per_second leaves {period} samples from one result to the next: that "
            f"must be at least core.decimation, and at least 1/{MAX_OVERLAP} of goal.window_s"
        )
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
    return (
        not (spec.input.is_stream or spec.signal.is_complex) and spec.signal.relative_band[0] > 0.25
    )


def _top(spec: Spec) -> float:
    """The band's edge that is furthest from DC after any mirroring, in cycles per sample."""
    low, high = spec.signal.relative_band
    return 0.5 - low if _is_high(spec) else max(high, -low)


Resolved = TypeVar("Resolved", bound=ResolvedToneSpec)


def with_its_drift(spec: Resolved) -> Resolved:
    """Records the slight drift that the core bears, where none was asked for."""
    return spec.changed(signal=spec.signal.changed(drift_hz_per_s=Layout.of(spec).drift_hz_per_s))
