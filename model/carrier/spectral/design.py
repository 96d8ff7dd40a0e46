"""A core that finds a carrier by the line of one of its powers, or by FSK's two tones."""

from typing import NamedTuple

import numpy as np

from ...arrays import Ints
from ...core.flags import Flag
from ...fixed import operations as op
from ...fixed.frozen import Frozen
from ...fixed.kernel import Kernel
from ...fixed.numpy_backend import kernel_results
from ...fixed.scaling import Scaling
from ...fixed.spans import Span
from ...fixed.values import Value, as_value
from ...spec import Signal
from ..autocorr import INDEX_BITS
from ..base import CentredDesign
from .polar import SIZE_BITS, TURN, floating_polar
from .stages import (
    SKIRT,
    SQUARES,
    Baseband,
    Line,
    LineSearch,
    Power,
    TwoTones,
    advances,
    envelope,
    roughness,
    strong_advance,
)
from .tuner import NARROWNESS_BITS, Tuner
from .verdict import Finding, LineReader, ToneReader, both, first_believed

MEAN_BITS = 1
"""The mean length picks a limit on its scatter, to this many fraction bits."""
STRONG_BITS = 5
"""So many has the mean advance of the strong samples."""
ROUGHNESS_BITS, SNR_STEP_DB = 6, 0.25
TUNERS_FLAGS = {"no_signal": Flag.NO_SIGNAL, "clipped": Flag.CLIPPED, "implausible": Flag.COARSE}


class Estimate(NamedTuple):
    doubt: Value
    """It was confirmed where this is negative."""
    frequency: Value
    uncertainty: Value


class Limits(Frozen):
    """In the result's unit."""

    band: tuple[int, int]
    fine_margin: int
    coarse_errors: tuple[int, ...]
    """By the lags' coherence."""
    tolerances: tuple[int, ...]
    """How far a line may be from where it is expected, by the lags' narrowness. In half bins."""
    max_step: int
    """From one confirmed frame to the next."""
    gross_error: float
    """In cycles per sample."""


class SpectralDesign(CentredDesign):
    """polar form -> lags -> tuner; and then mixer -> filter -> powers -> line search -> verdict.

    Each frame has its own tuning and verdict. A result of several is the mean of the frames that
    were confirmed and agree with the one before, if at least half were.
    """

    tuner: Tuner
    baseband: Baseband
    lag: int
    """Advances of phase are over this many samples."""
    two_tones: TwoTones | None
    powers: tuple[Power, ...]
    search: LineSearch
    max_scatter: tuple[int, ...]
    """Of a constant envelope, by its mean."""
    tone_reader: ToneReader | None
    line_reader: LineReader | None
    result_bits: int
    limits: Limits
    snrs: tuple[int, ...] = ()
    """By the roughness over the size, if `snr_db` is wanted."""

    @property
    def method(self) -> str:
        return "spectral"

    @property
    def effort(self) -> int:
        return 2 + len(self.powers)

    def gross_error(self, signal: Signal, snr_db: float) -> float:
        return self.limits.gross_error

    def summary(self) -> str:
        orders = ", ".join(map(str, sorted({power.order for power in self.powers})))
        ways = [f"lines of powers {orders}"] * bool(orders) + ["FSK's tones"] * bool(self.two_tones)
        frames = f"{self.frames} frames of " if self.frames > 1 else ""
        return f"{' and '.join(ways)} on {frames}{self.centring.frame} samples"

    @property
    def frame_spans(self) -> dict[str, Span]:
        """Of the kernel's inputs from the filter's pass and the tuner, in the order of arrival."""
        half = 1 << self.baseband.tuning_bits - 1
        tuned = {
            "tuning": (-half, half - 1),
            "coherence": (0, (1 << INDEX_BITS) - 1),
            "narrowness": (0, (1 << NARROWNESS_BITS) - 1),
        }
        return self.sum_spans | tuned | dict.fromkeys(TUNERS_FLAGS, (0, 1))

    @property
    def sum_spans(self) -> dict[str, Span]:
        frame = self.centring.frame
        most = {"length": (1 << SIZE_BITS) - 1, "squares": int(SQUARES.max())}
        if self.two_tones:
            parts = {"sum": TURN // 2 - 1, "count": 1}
            most |= {f"{side}_{k}": v for side in ("lower", "upper") for k, v in parts.items()}
        if self.snrs:
            size = 2 * int(np.abs(self.baseband.table).max())
            most |= {"rough": 4 * size, "size": size}
        sums = {name: (0, frame * each >> self.shift_of(name)) for name, each in most.items()}
        if self.powers:
            limit = frame * TURN // 2 >> self.shift_of("strong")
            sums["strong"] = -limit, limit - 1
        return sums

    def shift_of(self, name: str) -> int:
        """How many bits one of those sums loses."""
        kept = {"length": MEAN_BITS, "strong": STRONG_BITS}
        return self.centring.frame.bit_length() - 1 - kept[name] if name in kept else 0

    @property
    def line_spans(self) -> dict[str, Span]:
        """Of those that follow for each power."""
        bins, height = self.search.bins, self.search.max_height
        most = Line(
            bins - 1, height, height, height, (2 * SKIRT + 1) * height, height, bins * height
        )
        return {name: (0, each) for name, each in most._asdict().items()}

    @property
    def all_line_spans(self) -> dict[str, Span]:
        return {
            f"{name}_{n}": span
            for n in range(len(self.powers))
            for name, span in self.line_spans.items()
        }

    @property
    def word_spans(self) -> dict[str, Span]:
        return self.frame_spans | self.all_line_spans

    def first_pass(self, inputs: Ints) -> tuple[Ints, Ints, dict[str, Ints]]:
        """Each sample's level and angle, and the tuner's inputs."""
        frame, tuner = self.centring.frame, self.tuner
        level, angle, on_an_axis = floating_polar(self.centring.apply(inputs))
        counts = (
            each.reshape(-1, frame).sum(axis=1) >> tuner.count_shift
            for each in (self.centring.clipped(inputs), on_an_axis)
        )
        words = [*tuner.lags.sums(angle), level.sum(axis=1) // frame, *counts]
        return level, angle, dict(zip(tuner.word_spans, words, strict=True))

    def measure(self, inputs: Ints) -> dict[str, Ints]:
        level, angle, lags = self.first_pass(inputs)
        words, flags = kernel_results(self.tuner.kernel(), lags)
        tuning, gain, coherence, narrowness = words.T
        mixed = self.baseband.mixed(level, angle, gain, tuning)
        length, angle = self.baseband.filtered(mixed)
        advance = advances(angle, self.lag)
        sums = envelope(length) | {"strong": strong_advance(length, advance, self.lag)}
        sums |= self.two_tones.sums(advance) if self.two_tones else {}
        sums |= roughness(mixed) if self.snrs else {}
        found = {name: each >> self.shift_of(name) for name, each in sums.items()}
        found |= {"tuning": tuning, "coherence": coherence, "narrowness": narrowness}
        found |= {name: flags >> flag.place & 1 for name, flag in TUNERS_FLAGS.items()}
        for number, power in enumerate(self.powers):
            line = self.search.strongest(self.search.heights(power.raised(length, angle)))
            found |= {f"{name}_{number}": each for name, each in line._asdict().items()}
        return found

    def of_a_frame(self, words: dict[str, Value]) -> Estimate:
        envelope_doubt = words["squares"] - op.lookup(self.max_scatter, words["length"])
        findings = []
        if self.tone_reader:
            findings.append(self.tone_reader.midpoint(words, envelope_doubt))
        if self.line_reader:
            lines = [
                Line(*(words[f"{name}_{n}"] for name in Line._fields))
                for n in range(len(self.powers))
            ]
            line = self.line_reader.best(
                lines, words["strong"], op.lookup(self.limits.tolerances, words["narrowness"])
            )
            plausible = op.minimum(envelope_doubt, words["implausible"] - 1)
            findings.append(line._replace(doubt=both(line.doubt, plausible)))
        coarse_error = op.lookup(self.limits.coarse_errors, words["coherence"])
        best = Finding(as_value(0), as_value(0), coarse_error)
        for finding in reversed(findings):
            best = first_believed(finding, best)
        tuning = words["tuning"] << self.result_bits - self.baseband.tuning_bits
        return Estimate(
            best.doubt, op.wrapped(tuning + best.offset, self.result_bits), best.uncertainty
        )

    def _of_a_result(self, k: Kernel, frame: Estimate) -> Estimate:
        if self.frames == 1:
            return Estimate(*map(k.last, frame))
        half, bits = 1 << self.result_bits - 1, self.result_bits
        earlier = Estimate(*map(k.frame_before, frame))
        step = op.fold(frame.frequency - earlier.frequency) - self.limits.max_step
        counts = both(frame.doubt, earlier.doubt, step) < 0
        count = k.total(op.select(counts, 1, 0))
        doubt = self.frames // 2 - 1 - count
        # With too few, all the frames count, as the lags' estimates of them.
        total = op.select(
            doubt < 0,
            k.total(op.select(counts, frame.frequency + earlier.frequency + 2 * half, 0)),
            2 * k.total(frame.frequency + half),
        )
        frames = op.select(doubt < 0, op.maximum(count, 1), self.frames)
        extra = self.extra_bits
        frequency = op.proper_fraction(total, (frames << bits + 1) - 1, bits + extra) - (
            half << extra
        )
        scatter = op.select(
            doubt < 0, k.total(op.select(counts, frame.uncertainty, 0)), k.total(frame.uncertainty)
        )
        return Estimate(doubt, frequency, scatter)

    @property
    def extra_bits(self) -> int:
        """That the mean of several frames has."""
        return self.frames.bit_length() // 2

    def write_kernel(self, rolled: bool) -> Kernel:
        k, limits, extra = Kernel(self.frames, frame=1, rolled=rolled), self.limits, self.extra_bits
        words = {name: k.input(name, span) for name, span in self.word_spans.items()}
        doubt, frequency, uncertainty = self._of_a_result(k, self.of_a_frame(words))
        k.flag_if(doubt > -1, Flag.COARSE)
        for name in ("no_signal", "clipped"):
            k.flag_if(k.total(words[name]) > (self.frames - 1) // 2, TUNERS_FLAGS[name])
        mean_error = Scaling.near(2**extra / self.frames**1.5, 5).of(uncertainty)
        margin = op.select(doubt < 0, limits.fine_margin << extra, 3 * mean_error)
        k.flag_if(frequency + margin < limits.band[0] << extra, Flag.OUT_OF_BAND)
        k.flag_if(frequency - margin > limits.band[1] << extra, Flag.OUT_OF_BAND)
        self.give_frequency(k, frequency, self.result_bits + extra)
        offered = {
            "uncertainty_hz": (
                mean_error + 1,
                self.input.sample_rate / 2 ** (self.result_bits + extra),
            )
        }
        if self.snrs:
            share = op.proper_fraction(
                k.total(words["rough"]), 4 * k.total(words["size"]), ROUGHNESS_BITS
            )
            offered["snr_db"] = op.lookup(self.snrs, share), SNR_STEP_DB
        self.give_fields(k, offered)
        return k
