"""From a waveform to a core's samples."""

import numpy as np

from ..arrays import Floats, Ints
from ..spec import Input, Spec
from .modulators import COMPARATOR_NOISE, COMPARATOR_OFFSET, LEVEL_BITS, Modulator, RcLoop


def sample_range(port: Input) -> tuple[int, int]:
    half = 1 << (port.bits - 1)
    return (-1, 1) if port.is_stream else (-half, half - 1)


def largest_dc(spec: Spec) -> float:
    return spec.signal.dc + (COMPARATOR_OFFSET if spec.input.format == "comparator" else 0)


def digitise(waveform: Floats, bits: int) -> Ints:
    """Round and saturate as an ADC does. Full scale is 1. I and Q become a last axis."""
    if np.iscomplexobj(waveform):
        waveform = np.stack([waveform.real, waveform.imag], axis=-1)
    half = 1 << (bits - 1)
    scaled = waveform * half
    return np.rint(np.clip(scaled, -half, half - 1, out=scaled), out=scaled).astype(np.int64)


def rc_loop(spec: Spec) -> RcLoop:
    resistor, capacitor = spec.input.resistor_ohms, spec.input.capacitor_farads
    if resistor is None or capacitor is None:
        raise ValueError("the loop's parts have not been chosen")
    return RcLoop(resistor * capacitor * spec.input_rate, spec.clocks_per_input)


class Converter:
    """The ADC, modulator or loop ahead of a core. It keeps its state from call to call."""

    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._errors = np.zeros(2, np.int64)
        self._capacitor = np.zeros(2)

    def convert(self, wave: Floats, order: int | None = None, loop: RcLoop | None = None) -> Ints:
        port = self._spec.input
        if port.format == "pcm":
            return digitise(wave, port.bits)
        if port.format == "comparator":
            return (loop or rc_loop(self._spec)).modulate(wave, self._capacitor)
        modulator = Modulator(order or port.modulator_order, port.format == "ternary")
        return modulator.modulate(digitise(wave, LEVEL_BITS), self._errors)


def capture(spec: Spec, waves: Floats, rng: np.random.Generator, any_order: bool = False) -> Ints:
    """Each row as some user's hardware would deliver it: a comparator's parts differ by row."""
    converter = Converter(spec)
    if spec.input.format == "comparator":
        loop = rc_loop(spec)
        waves = waves + COMPARATOR_NOISE * rng.standard_normal(waves.shape, np.float32)
        return np.array([converter.convert(wave, loop=loop.as_built(rng)) for wave in waves])
    if spec.input.is_stream and any_order:
        return np.array([converter.convert(wave, int(rng.integers(1, 3))) for wave in waves])
    samples = converter.convert(waves.ravel())
    return samples.reshape(waves.shape + samples.shape[1:])
