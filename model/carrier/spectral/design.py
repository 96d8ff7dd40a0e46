"""A core that finds a carrier by the line of one of its powers, or by FSK's two tones."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ...arrays import Ints
from ...checks.check import Statistics, all_of, raise_flags
from ...checks.flags import Flag
from ...fixed import operations as op
from ...fixed.frozen import Frozen
from ...fixed.kernel import RAILS, Kernel, sample_inputs
from ...fixed.numpy_backend import emitted, kernel_results
from ...fixed.scaling import Scaling
from ...fixed.spans import Span
from ...fixed.stages import stage
from ...fixed.values import Rate, Value, as_value
from ...spec import Signal
from ..autocorr import INDEX_BITS
from ..base import CentredDesign
from .polar import ANGLE_BITS, SIZE_BITS, TURN, floating_polar, saturated_polar
from .stages import (
    SKIRT,
    SQUARES,
    Baseband,
    Line,
    LineSearch,
    Power,
    TwoTones,
    advance_of,
    roughness,
    strong_advance,
)
from .tuner import NARROWNESS_BITS, Tuner
from .verdict import TONES_STAGE, Finding, LineReader, ToneReader, doubt_of, first_believed

STRONG_BITS, ENVELOPE_BITS = 5, 4
"""The fraction bits of the strong samples' mean advance, and of the envelope's variance."""
TUNERS_WORDS = "tuning", "gain", "coherence", "narrowness"
ROUGHNESS_BITS, SNR_STEP_DB = 6, 0.25
TUNERS_FLAGS = {"no_signal": Flag.NO_SIGNAL, "clipped": Flag.CLIPPED, "implausible": Flag.COARSE}


class Estimate(NamedTuple):
    doubt: Value
    """It was confirmed where this is negative."""
    frequency: Value
    uncertainty: Value


class Limits(Frozen):
    """In the result's unit."""

    fine_margin: int
    coarse_errors: tuple[int, ...]
    """By the lags' coherence."""
    tolerances: tuple[int, ...]
    """How far a line may be from where it is expected, by the lags' narrowness. In half bins."""
    gross_error: float
    """In cycles per sample."""


class SpectralDesign(CentredDesign):
    """polar form -> lags -> tuner; and then mixer -> filter -> powers -> line search -> verdict.

    Each frame has its own tuning and verdict. A result of several is the mean of the frames that
    were confirmed and agree with the one before, if at least half were.

    A check's `place` is "tuner" or "result" for a flag. At "tones", "lines" or "line N" it must
    pass for that finding to be believed, and at "frames" for two frames to agree.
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
    def kernel_writers(self) -> dict[str, Callable[[], Kernel]]:
        return {
            **super().kernel_writers,
            "lags": self._write_lags,
            "tuner": partial(self.tuner.kernel, self.checks_at("tuner")),
            "rolled tuner": partial(self.tuner.kernel, self.checks_at("tuner"), rolled=True),
            "baseband": self._write_baseband,
            "blocks": self._write_blocks,
        }

    @stage("lags")
    def _write_lags(self) -> Kernel:
        """The first pass over a frame: each sample in polar form, and the tuner's inputs."""
        k, tuner, half = Kernel(frame=self.centring.frame), self.tuner, 1 << self.centring.bits - 1
        level, angle, cell = floating_polar(k.rails((-half, half - 1), is_complex=True))
        k.emit("log_length", level := level.known_within(0, tuner.max_level))
        k.emit("angle", angle)
        tuner.lags.emit_sums(k, angle)
        k.emit("level", k.frame_sum(level), k.frame.bit_length() - 1)
        k.emit("clipped", k.frame_sum(k.input("at_a_rail", (0, 1), Rate.SAMPLE)), tuner.count_shift)
        k.emit("steep", k.frame_sum(op.lookup(tuner.is_steep, cell)), tuner.count_shift)
        k.emit("falling", k.frame_sum(angle >> ANGLE_BITS - 2 & 1), tuner.count_shift)
        return k

    @stage("baseband")
    def _write_baseband(self) -> Kernel:
        """The second pass, once the frame's tuning is known: its sums, and each power's blocks."""
        k, tuner, spans = Kernel(frame=self.centring.frame), self.tuner, self.tuned_spans
        level = k.input("log_length", (0, tuner.max_level), Rate.SAMPLE)
        level += k.input("gain", (tuner.usual_level - tuner.max_level, tuner.usual_level))
        angle = k.input("angle", (0, TURN - 1), Rate.SAMPLE)
        mixed = self.baseband.mixed(k, level, angle, k.input("tuning", spans["tuning"]))
        length, angle = self.baseband.filtered(k, mixed)
        advance, terms = advance_of(k, angle, self.lag), {"length": length}
        terms["squares"] = op.lookup(SQUARES, length)
        terms |= self.two_tones.terms(k, advance) if self.two_tones else {}
        terms |= roughness(k, mixed) if self.snrs else {}
        terms |= (
            {"strong": strong_advance(k, length, advance, self.lag)} if self.line_reader else {}
        )
        # Of these sums only the mean is kept, with so many fraction bits.
        means = {
            "length": len(self.max_scatter).bit_length() - 1 - SIZE_BITS,
            "strong": STRONG_BITS,
        }
        dropped = {name: k.frame.bit_length() - 1 - bits for name, bits in means.items()}
        dropped["advance_squares"] = ANGLE_BITS - 1
        for name, term in terms.items():
            k.emit(name, k.frame_sum(term), dropped.get(name, 0))
        for number, power in enumerate(self.powers):
            for name, rail in zip(RAILS, power.raised(length, angle), strict=True):
                k.emit(f"{name}_{number}", k.decimating_sum(rail, self.search.block))
        return k

    def _write_blocks(self) -> Kernel:
        """Any power's blocks in polar form, for the line search."""
        k, peaks = Kernel(frame=self.search.blocks), (abs(p.table).max() for p in self.powers)
        most = int(max(peaks, default=1)) * self.search.block
        found = saturated_polar(k.rails((-most, most), is_complex=True), self.search.block_shift)
        for name, value in zip(("length", "angle"), found, strict=True):
            k.emit(name, value)
        return k

    @property
    def tuned_spans(self) -> dict[str, Span]:
        """Of the kernel's inputs from the tuner."""
        half = 1 << self.baseband.tuning_bits - 1
        return {
            "tuning": (-half, half - 1),
            "coherence": (0, (1 << INDEX_BITS) - 1),
            "narrowness": (0, (1 << NARROWNESS_BITS) - 1),
        } | dict.fromkeys(TUNERS_FLAGS, (0, 1))

    @property
    def sum_spans(self) -> dict[str, Span]:
        """Of those from the second pass."""
        spans = self.named_kernel("baseband").output_spans
        return {name: span for name, span in spans.items() if not name.startswith(RAILS)}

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
        """In the order in which they come."""
        return self.sum_spans | self.tuned_spans | self.all_line_spans

    def first_pass(self, inputs: Ints) -> dict[str, Ints]:
        at_a_rail = self.centring.clipped(inputs).reshape(-1, self.centring.frame)
        samples = sample_inputs(self.centring.apply(inputs)) | {"at_a_rail": at_a_rail}
        return emitted(self.named_kernel("lags"), samples)

    def measure(self, inputs: Ints) -> dict[str, Ints]:
        found = self.first_pass(inputs)
        words, flags = kernel_results(self.named_kernel("tuner"), found)
        found |= dict(zip(TUNERS_WORDS, words.T, strict=True))
        found |= {name: flags >> flag.place & 1 for name, flag in TUNERS_FLAGS.items()}
        found |= emitted(self.named_kernel("baseband"), found)
        for number in range(len(self.powers)):
            blocks = {rail: found[f"{rail}_{number}"] for rail in RAILS}
            heights = self.search.heights(**emitted(self.named_kernel("blocks"), blocks))
            line = self.search.strongest(heights)
            found |= {f"{name}_{number}": each for name, each in line._asdict().items()}
        return {name: found[name] for name in self.word_spans}

    def statistics(self, words: Statistics) -> dict[str, Value]:
        """A frame's words, what its readers make of them, and these:

        ripple     the envelope's variance, less the most that a constant one has
        envelope   the same for each sample, with `ENVELOPE_BITS` fraction bits
        skew       how far the strong samples' frequency is from the tuning
        tolerance  how far a line may be from where it is expected
        """
        found = {
            **words,
            "ripple": words["squares"] - op.lookup(self.max_scatter, words["length"]),
            "skew": op.fold(words["strong"]) if self.line_reader else as_value(0),
            "tolerance": op.lookup(self.limits.tolerances, words["narrowness"]),
        }
        found["envelope"] = found["ripple"] >> self.centring.frame.bit_length() - 1 - ENVELOPE_BITS
        for reader in (self.tone_reader, self.line_reader):
            found |= reader.statistics(words) if reader else {}
        return found

    def doubts(self, found: Statistics) -> dict[str, Value]:
        """For each finding in order of preference, by its place."""
        stages = {"tones": TONES_STAGE} if self.tone_reader else {}
        stages |= {f"line {n}": "line tests" for n in range(len(self.powers))}
        return {p: stage(name)(doubt_of)(self.checks_at(p), found) for p, name in stages.items()}

    def of_a_frame(self, words: Statistics) -> Estimate:
        """From its `statistics`."""
        doubts, findings = self.doubts(words), []
        if reader := self.tone_reader:
            findings.append(
                Finding(doubts.pop("tones"), words["midpoint"], as_value(reader.uncertainty))
            )
        if self.line_reader:
            line = self.line_reader.best(words, list(doubts.values()))
            doubt = op.maximum(line.doubt, doubt_of(self.checks_at("lines"), words))
            findings.append(line._replace(doubt=doubt))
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
        step = {"step": op.fold(frame.frequency - earlier.frequency)}
        differs = doubt_of(self.checks_at("frames"), step)
        counts = all_of(doubt < 0 for doubt in (frame.doubt, earlier.doubt, differs))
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
        doubt, frequency, uncertainty = self._of_a_result(
            k, self.of_a_frame(self.statistics(words))
        )
        k.flag_if(doubt > -1, Flag.COARSE)
        for name in ("no_signal", "clipped"):
            k.flag_if(k.total(words[name]) > (self.frames - 1) // 2, TUNERS_FLAGS[name])
        mean_error = Scaling.near(2**extra / self.frames**1.5, 5).of(uncertainty)
        margin = op.select(doubt < 0, limits.fine_margin << extra, 3 * mean_error)
        raise_flags(k, self.checks_at("result"), {"frequency": frequency, "margin": margin})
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
