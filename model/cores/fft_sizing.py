"""Choosing the FFT's word lengths by what each costs in error."""

import math
from typing import Literal

import numpy as np

from ..arrays import rms
from ..errors import BadInput
from ..signals.converter import digitise
from ..signals.tones import Purpose, draw_tones, generator, narrowed
from ..spec import Spec
from .fft import Fft

GENEROUS = {"word_bits": 26, "twiddle_bits": 20, "cordic_steps": 12, "fraction_bits": 20}
LEAST = {"word_bits": 8, "twiddle_bits": 5, "cordic_steps": 3, "fraction_bits": 4}

# Together the word lengths may move a result by this share of the estimator's own error, which
# raises that error by 2%. However poor the estimator, they move it no further than MOST_BINS.
SHARE_OF_ERROR = 0.2
MOST_BINS = 0.001


def check_fft(spec: Spec) -> None:
    frame = spec.core.frame
    if frame is not None and (frame < 8 or frame & (frame - 1)):
        raise BadInput(f"core.frame = {frame}: the FFT needs a power of two from 8 to 1024")


def size_fft(spec: Spec, frame: int) -> Fft:
    rng = generator(spec.seed, Purpose.SIZING)
    hardest = narrowed(
        spec.signal, snr_db=spec.signal.snr_db[1], level_dbfs=spec.signal.level_dbfs[0]
    )
    tones = draw_tones(hardest, rng, max(300, 40_000 // frame))
    frames = digitise(spec.input, tones.waveform(rng, frame))

    def in_bins(lengths: dict[str, int]) -> np.ndarray:
        fft = make_fft(spec, frame, **lengths)
        return fft.estimate(frames) / 2**fft.fraction_bits

    exact = in_bins(GENEROUS)
    allowed = min(SHARE_OF_ERROR * rms(exact - tones.frequency * frame), MOST_BINS)

    def harmless(lengths: dict[str, int]) -> bool:
        moved = np.sort(np.abs(in_bins(lengths) - exact))
        # Near a tie, any rounding at all picks the other bin.
        return rms(moved[: int(0.99 * len(moved))]) <= allowed / math.sqrt(len(GENEROUS))

    chosen = {}
    for key, most in GENEROUS.items():
        chosen[key] = next(
            bits for bits in range(LEAST[key], most + 1) if harmless(GENEROUS | {key: bits})
        )
    return make_fft(spec, frame, **chosen)


def make_fft(
    spec: Spec,
    frame: int,
    *,
    word_bits: int,
    twiddle_bits: int,
    cordic_steps: int,
    fraction_bits: int,
) -> Fft:
    low, high = (edge * frame for edge in spec.signal.relative_band)
    first, last = np.clip([math.floor(low), math.ceil(high)], 1, frame // 2 - 1).tolist()
    one = 1 << twiddle_bits
    quarter = np.rint(one * np.cos(2 * np.pi * np.arange(1, frame // 4 + 1) / frame))
    return Fft(
        frame=frame,
        result_bits=frame.bit_length() - 1 + fraction_bits,
        input_bits=spec.input.bits,
        word_bits=word_bits,
        twiddle_bits=twiddle_bits,
        cosines=(one, *np.minimum(quarter, one - 1).astype(int).tolist()),
        window=spec.core.window,
        dc_removal=_dc_removal(spec, low),
        bins=(first, last),
        cordic_steps=cordic_steps,
        interpolation=spec.core.interpolation,
    )


def _dc_removal(spec: Spec, lowest_bin: float) -> Literal["none", "mean", "windowed mean"]:
    if spec.core.window == "none":
        return "mean" if lowest_bin < 2 and spec.signal.dc > 0 else "none"
    if lowest_bin >= 3:
        return "none"
    # The windowed mean holds almost nothing of a tone from bin 2 up, but half of one on bin 1.
    return "windowed mean" if lowest_bin >= 1.5 else "mean"
