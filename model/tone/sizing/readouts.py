"""The scales and corrections that make a tone's amplitude, phase and rate read true."""

import math
from collections.abc import Callable

import numpy as np

from ...arrays import Floats
from ...blocks.cic import CicDecimator
from ...fixed.scaling import Scaling
from ...spec.values import FieldName
from ..checks.residuals import Groups
from ..fields.readouts import MEAN_BITS, Droop, Readouts
from ..fit.moments import parabola
from ..fit.sine import SineFit
from ..frames.combiner import Combiner, Unwrapping
from ..frames.estimator import Estimator
from .combiner import size_unwrapping
from .layout import Layout
from .residuals import drift_shows

READOUTS: tuple[FieldName, ...] = "amplitude", "phase_rad", "rate_hz_per_s"
# Straight lines between this many entries follow a CIC's passband to about 0.01%.
DROOP_ENTRIES, DROOP_BITS = 48, 14
SAG_BITS = 12


def size_droop(
    gain: Callable[[Floats], Floats], band: tuple[float, float], result_bits: int
) -> tuple[Droop, float]:
    """For a gain over a band in cycles per sample. The float is left for the word's scale."""
    low, high = (edge * 2**result_bits for edge in band)
    low_bits = max(math.ceil(math.log2((high - low) / DROOP_ENTRIES)), 1)
    start, count = math.floor(low), math.ceil((high - low + 1) / 2**low_bits) + 1
    inverse = 1 / gain((start + (np.arange(count) << low_bits)) / 2**result_bits)
    factor = ((1 << DROOP_BITS) - 1) / inverse.max()
    table = np.rint(inverse * factor).astype(int).tolist()
    return Droop(
        table=table, bits=DROOP_BITS, start=start, low_bits=low_bits
    ), 2**DROOP_BITS / factor


def size_readouts(
    layout: Layout,
    decimator: CicDecimator,
    estimator: Estimator,
    combiner: Combiner,
    fit: SineFit | None,
    delay: float,
) -> Readouts:
    """`delay` is the interface's. With no fit there is only the rate."""
    frequency_bits, phase_bits = estimator.result_bits, estimator.phase_bits
    unwrapping, amplitude_scale, lag = combiner.unwrapping, 1.0, 0.0
    if fit:
        frequency_bits, phase_bits = fit.turn_bits, fit.phase_bits
        unwrapping = unwrapping and size_unwrapping(layout, frequency_bits, phase_bits)
        amplitude_scale = _tone_gain(fit) / (decimator.full_scale * layout.frames)
        amplitude_scale /= 2.0 ** (fit.sample_shift + fit.solver.vector_shift)
        # The oscillator's phase is cut short, which the fit makes up for. So is its own.
        lag = 0.5 / 2**phase_bits - 0.5 / 2 ** (fit.table_bits + fit.interpolation_bits)
    droop = None
    if decimator.ratio > 1:
        droop, left = size_droop(
            lambda hertz: decimator.gain(decimator.frequency(hertz)),
            layout.spec.signal.relative_band,
            combiner.result_bits,
        )
        amplitude_scale *= left
    sign, sweep_bits = (
        -1 if decimator.mirrored else 1,
        fit.sweep.extra_bits if fit and fit.sweep else 0,
    )
    # Mirroring turns by half a turn for each sample. A result's last has an odd number.
    offset = sign * lag + (1 + delay) / 2 * -decimator.mirrored
    readouts = trend(
        layout, unwrapping, phase_bits, frequency_bits + sweep_bits * (layout.frames == 1)
    )
    return readouts.changed(
        amplitude_scale=amplitude_scale,
        droop=droop,
        phase_sign=sign,
        phase_offset=round(offset % 1 * 2 ** (phase_bits + MEAN_BITS)),
        rate_scale=sign * readouts.rate_scale,
    )


def trend(
    layout: Layout, unwrapping: Unwrapping | None, phase_bits: int, frequency_bits: int
) -> Readouts:
    """Its phase and rate. For one frame, `frequency_bits` are those of the sweep."""
    frames, frame = layout.frames, layout.frame
    # The bend that one turn for each decimated sample squared gives.
    if frames == 1:
        bend = 2.0**frequency_bits
    elif unwrapping is None or frames == 2:
        bend = 2.0**frequency_bits * frame * frames * (frames**2 - 1) / 6
    else:
        count, stride, length = Groups.of(frames, allows_drift=True)
        phases = (frame * (stride * np.arange(count)[:, None] + np.arange(length))) ** 2 / 2
        bend = 2.0**phase_bits * float(parabola(count) @ phases.sum(axis=1))
    sag = (frames * frame) ** 2 / 24 * 2 ** (phase_bits + MEAN_BITS) / bend
    return Readouts(
        amplitude_scale=1,
        droop=None,
        phase_bits=phase_bits,
        phase_sign=1,
        phase_offset=0,
        unwrapping=unwrapping,
        mean=Scaling.near(2**MEAN_BITS / frames, phase_bits + (frames * frame).bit_length()),
        sag=Scaling.near(sag, max(SAG_BITS, phase_bits)) if drift_shows(layout) else None,
        rate_scale=(layout.spec.signal.sample_rate / layout.decimation) ** 2 / bend,
    )


def _tone_gain(fit: SineFit) -> float:
    """The amplitude of the tone that the fit takes off, for each step of its own."""
    steps = 1 << fit.table_bits
    first = np.fft.rfft(fit.cosines[:steps])[1].real * 4 / steps / 2**fit.cosine_bits
    gain = float(first * np.sinc(1 / steps) ** 2)
    if fit.envelope and not fit.twice_instant:
        gain *= fit.envelope.table[0] / 2**fit.envelope.bits
    return gain
