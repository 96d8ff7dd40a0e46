"""The phase method for a fast ADC: only a mixer and its sums run at the sample rate."""

from typing import NamedTuple

import numpy as np

from ...arrays import Ints
from ...blocks.cic import CicDecimator
from ...core.design import Design, Observation
from ...core.flags import ALL_FLAGS, Flag
from ...fixed import operations as op
from ...fixed.cordic import Cordic
from ...fixed.frozen import Frozen
from ...fixed.kernel import WORD_BITS, Kernel
from ...fixed.spans import Span
from ...fixed.values import Value, as_value
from ...spec import Signal
from ..checks.guard import Guard, Readings
from ..checks.residuals import Residuals, across_frames
from ..design import ToneDesign
from ..fields.noise import NoiseScale
from ..fields.readouts import MEAN_BITS, Observed, Readouts
from ..frames.bounds import Framing
from ..frames.combiner import Combined, Combiner
from ..frames.estimator import FrameEstimate


class Oscillator(Frozen):
    """exp(-2 pi j n tuning / 2**turn_bits), from a table of few bits."""

    turn_bits: int
    cosines: tuple[int, ...]
    """In the middle of each step of a whole turn."""

    @property
    def index_shift(self) -> int:
        return self.turn_bits - (len(self.cosines).bit_length() - 1)

    @property
    def rails(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The real part's table, and the imaginary part's."""
        quarter = len(self.cosines) // 4
        return self.cosines, self.cosines[quarter:] + self.cosines[:quarter]

    def mixed(self, samples: Ints, tuning: Ints) -> list[Ints]:
        """Each row from a phase of zero."""
        index = (
            tuning[:, None] * np.arange(samples.shape[1]) >> self.index_shift
            & len(self.cosines) - 1
        )
        return [samples * np.take(table, index) for table in self.rails]


class Mixed(NamedTuple):
    """Frequencies are in the result's unit."""

    coarse_flags: Value
    """Of this result's own snapshot."""
    tuning: Value
    estimate: FrameEstimate
    combined: Combined
    residuals: Residuals


class MixerDesign(Design):
    """search -> tuning -> mixer -> CIC -> each block's phase -> a least-squares line.

    A slow FFT core searches a snapshot of each result's first samples. It has the rest of that
    result's time to do so, and tunes the mixer for the next. The first block after retuning is
    dropped, and each of the others is a frame for the combiner.
    """

    search: ToneDesign
    oscillator: Oscillator
    decimator: CicDecimator
    cordic: Cordic
    combiner: Combiner
    guard: Guard
    noise_scale: NoiseScale | None = None
    readouts: Readouts | None = None
    sweeps: bool = False

    @property
    def follows_sweeps(self) -> bool:
        return self.sweeps

    @property
    def method(self) -> str:
        return "phase"

    @property
    def samples_per_result(self) -> int:
        return self.decimator.ratio * (self.combiner.frames + 1)

    @property
    def window(self) -> Observation:
        # The blocks' triangles start from nothing at the first sample.
        return Observation(self.samples_per_result, self.samples_per_result / 2 - 1)

    @property
    def effort(self) -> int:
        return 2

    def gross_error(self, signal: Signal, snr_db: float) -> float:
        return Framing(self.decimator.ratio, self.combiner.frames, coherent=True).gross_error(
            snr_db
        )

    def summary(self) -> str:
        blocks = f"{self.combiner.frames} blocks of {self.decimator.ratio}"
        return f"mixer tuned by FFT {self.search.samples_per_result}, {blocks} by phase"

    def measure(self, inputs: Ints) -> dict[str, Ints]:
        rows, frames = inputs.reshape(-1, self.samples_per_result), self.combiner.frames
        words, flags = self.search.results(rows[:, : self.search.samples_per_result].ravel())
        coarse = words[:, 0] >> WORD_BITS - self.oscillator.turn_bits
        rails = self.oscillator.mixed(rows, np.concatenate([[0], coarse[:-1]]))
        real, imaginary = (self.decimator.apply(rail)[:, 1:].ravel() for rail in rails)
        found = {"coarse": coarse, "coarse_flags": flags}
        return {"real": real, "imaginary": imaginary} | {
            name: np.repeat(v, frames) for name, v in found.items()
        }

    @property
    def word_spans(self) -> dict[str, Span]:
        """Of the kernel's inputs, in the order in which they come for each block."""
        return {
            "real": self.decimator.span,
            "imaginary": self.decimator.span,
            "coarse": (0, (1 << self.oscillator.turn_bits - 1) - 1),
            "coarse_flags": (0, ALL_FLAGS),
        }

    def analyse(self, k: Kernel) -> Mixed:
        real, imaginary, coarse, flags = (k.input(*each) for each in self.word_spans.items())
        amplitude, phase = op.polar(self.cordic, real, imaginary)
        coarse, shift = k.last(coarse), self.combiner.result_bits - self.oscillator.turn_bits
        estimate, tuning = (
            FrameEstimate(as_value(0), amplitude, phase, as_value(0)),
            k.result_before(coarse),
        )
        combined = self.combiner.combine(k, estimate, tuning=tuning << shift)
        residuals = across_frames(k, self.combiner, combined, self.guard.curve)
        residuals.statistics["disagreement"] = op.fold(combined.frequency - (coarse << shift))
        residuals = residuals._replace(level=k.total(amplitude))
        return Mixed(k.last(flags), tuning << shift, estimate, combined, residuals)

    def write_kernel(self, rolled: bool) -> Kernel:
        k = Kernel(self.combiner.frames, rolled=rolled)
        flags, tuning, estimate, combined, residuals = self.analyse(k)
        frequency, term, zero = combined.frequency, combined.term, as_value(0)
        for flag in (Flag.NO_SIGNAL, Flag.OUT_OF_BAND, Flag.CLIPPED):
            # A bit is set where it is the sign of the bits up to it.
            k.flag_if(op.wrapped(flags, flag.place + 1) < 0, flag)
        self.guard.check(k, Readings(residuals.level, zero, zero, zero), combined, residuals)
        self.give_frequency(k, frequency, self.combiner.result_bits)
        words = self.noise_scale.words(residuals) if self.noise_scale else {}
        if self.readouts:
            # By the result's instant, halfway through it, the oscillator has turned this far.
            dropped = self.combiner.result_bits + 1 - self.readouts.phase_bits - MEAN_BITS
            turned = tuning * self.samples_per_result >> dropped
            observed = Observed(estimate, term, estimate.phase, as_value(0))
            words |= self.readouts.words(k, observed, frequency - tuning, turned)
        self.give_fields(k, words)
        return k
