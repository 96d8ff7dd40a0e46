"""Seeded, modulated carriers of unknown offset, phase and symbol timing."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from ..arrays import Complexes, Floats
from ..spec import CarrierSignal, Signal

_FOUR_LEVELS = np.array([-3, -1, 1, 3])
CONSTELLATIONS = {
    "cw": np.array([1]),
    "bpsk": np.array([-1, 1]),
    "4pam": _FOUR_LEVELS,
    "qpsk": np.exp(2j * np.pi * np.arange(4) / 4),
    "pi4qpsk": np.exp(2j * np.pi * np.arange(4) / 4),
    "oqpsk": np.array([1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j]),
    "8psk": np.exp(2j * np.pi * np.arange(8) / 8),
    "16qam": (_FOUR_LEVELS[:, None] + 1j * _FOUR_LEVELS).ravel(),
}
# FSK's tones, in units of half its index times the symbol rate.
TONES = {"2fsk": np.array([-1.0, 1.0]), "4fsk": 1.0 * _FOUR_LEVELS, "gmsk": np.array([-1.0, 1.0])}
PAPER_MODULATIONS = ("bpsk", "2fsk", "16qam", "4pam")
BATCH_SAMPLES = 1 << 17
PULSE_SYMBOLS = 6
PULSE_PHASES = 256
# Of the Gaussian filter, times a symbol's length.
GMSK_BANDWIDTHS = 0.3, 0.5
CHIRP_SYMBOLS = 50
PATH_DELAYS = (0.0, 0.5, 1.0)
PATH_POWERS_DB = np.array([0.0, -3.0, -6.0])


class Carriers(NamedTuple):
    """One carrier a row."""

    samples: Complexes
    """Scaled to unit power, noise included."""
    offset: Floats
    """In cycles per sample."""
    snr_db: Floats


@dataclass(frozen=True)
class Scene:
    """The ranges that carriers are drawn from. The defaults are the paper's."""

    modulations: tuple[str, ...] = PAPER_MODULATIONS
    samples_per_symbol: tuple[float, float] = (8.0, 8.0)
    band: tuple[float, float] = (-0.2, 0.2)
    snr_db: tuple[float, float] = (-20.0, 30.0)
    snr_step_db: float = 0.0
    """Above zero, SNRs lie on a grid of this step."""
    roll_off: tuple[float, float] = (0.2, 0.7)
    fsk_index: tuple[float, float] = (0.5, 1.0)
    faded: float = 0.0
    """The share that pass through a Rayleigh channel."""
    coloured: float = 0.0
    """The share whose noise has passed through a receiver's filter."""
    clipped: float = 0.0
    """The share that overload the receiver."""
    square: float = 0.0
    """The share whose pulses are rectangular."""
    period: int = 0
    """Above zero, the symbols repeat after so many, as a preamble's do."""
    stuck: float = 0.0
    """The share of the symbols that are all the same, which makes the data lopsided."""

    @classmethod
    def of(cls, signal: CarrierSignal) -> "Scene":
        return cls(
            signal.modulations, signal.samples_per_symbol, signal.relative_band, signal.snr_db
        )

    def batches(self, rng: np.random.Generator, count: int, length: int) -> Iterator[Carriers]:
        """As many at a time as stay small in memory."""
        rows = max(BATCH_SAMPLES // length, 1)
        return (self.draw(rng, min(rows, count - n), length) for n in range(0, count, rows))

    def draw(self, rng: np.random.Generator, count: int, length: int) -> Carriers:
        offset = rng.uniform(*self.band, count)
        snr_db = self._snrs(rng, count)
        fastest, slowest = np.log(self.samples_per_symbol)
        symbol_rate = np.exp(-rng.uniform(fastest, slowest, count))
        samples = self._baseband(rng, symbol_rate, length)
        samples *= phasor(offset[:, None] * np.arange(length) + rng.random((count, 1)))
        noise = complex_noise(rng, count, length)
        rows = rng.random(count) < self.coloured
        noise[rows] = _filtered(rng, noise[rows], offset[rows], symbol_rate[rows])
        samples += noise * (10 ** (-snr_db / 20)).astype(np.float32)[:, None]
        rows = rng.random(count) < self.clipped
        limit = rng.uniform(0.4, 1.6, (rows.sum(), 1)).astype(np.float32)
        parts = unit_power(samples[rows]).view(np.float32)
        samples[rows] = np.clip(parts, -limit, limit).view(np.complex64)
        return Carriers(unit_power(samples), offset, snr_db)

    def _snrs(self, rng: np.random.Generator, count: int) -> Floats:
        low, high = self.snr_db
        if self.snr_step_db:
            return rng.choice(np.arange(low, high + self.snr_step_db / 2, self.snr_step_db), count)
        return rng.uniform(low, high, count)

    def _baseband(self, rng: np.random.Generator, symbol_rate: Floats, length: int) -> Complexes:
        count = len(symbol_rate)
        # Time is in symbols, and starts late enough for the longest echo.
        time = symbol_rate[:, None] * np.arange(length) + 1 + rng.random((count, 1))
        kinds = rng.permutation(count + len(self.modulations))[:count] % len(self.modulations)
        faded = rng.random(count) < self.faded
        waves = np.zeros((count, length), np.complex64)
        for kind, modulation in enumerate(self.modulations):
            for echoes in (False, True):
                rows = (kinds == kind) & (faded == echoes)
                if rows.any():
                    waves[rows] = self._received(rng, modulation, time[rows], echoes)
        return unit_power(waves)

    def _received(
        self, rng: np.random.Generator, modulation: str, time: Floats, echoes: bool
    ) -> Complexes:
        count, symbols = len(time), int(time.max()) + PULSE_SYMBOLS + 1
        send: Callable[[Complexes, Floats, Floats], Complexes]
        if modulation in TONES or modulation in SWEPT:
            is_smoothed = modulation == "gmsk"
            send = SWEPT.get(modulation, _gaussian_keyed if is_smoothed else _frequency_keyed)
            shape = rng.uniform(*(GMSK_BANDWIDTHS if is_smoothed else self.fsk_index), (count, 1))
            size = count, symbols
            data = (
                rng.choice(TONES[modulation], size)
                if modulation in TONES
                else rng.normal(size=size)
            )
        else:
            send = _staggered if modulation == "oqpsk" else _pulse_shaped
            shape = rng.uniform(*self.roll_off, (count, 1))
            data = rng.choice(CONSTELLATIONS[modulation], (count, symbols))
            if self.square:
                shape = np.where(rng.random((count, 1)) < self.square, np.nan, shape)
        if self.period:
            data = data[:, np.arange(symbols) % self.period]
        if self.stuck:
            data = np.where(rng.random(data.shape) < self.stuck, data[:, :1], data)
        if modulation == "pi4qpsk":
            data = data * np.exp(0.25j * np.pi * np.arange(symbols))
        if not echoes:
            return send(data, shape, time)
        gains = complex_noise(rng, count, len(PATH_DELAYS)) * 10 ** (PATH_POWERS_DB / 20)
        paths = [send(data, shape, time - delay) for delay in PATH_DELAYS]
        return np.einsum("rp,prn->rn", gains, paths)


def at_the_input(signal: Signal, rng: np.random.Generator, frames: Complexes) -> Complexes:
    """Frames of unit power, at the spec's levels and with its DC, in shares of full scale."""
    level = 10 ** (rng.uniform(*signal.level_dbfs, (len(frames), 1)) / 20)
    return frames * level + rng.uniform(-signal.dc, signal.dc, (len(frames), 2)).view(complex)


def root_raised_cosine(time: Floats, roll_off: Floats) -> Floats:
    """At `time` symbols from its peak. As a sum of sincs it has no points to treat apart."""
    edges = np.sinc(roll_off * time + 0.25) * np.cos(np.pi * (time + 0.25))
    edges += np.sinc(roll_off * time - 0.25) * np.cos(np.pi * (time - 0.25))
    return (1 - roll_off) * np.sinc((1 - roll_off) * time) + roll_off * edges


def _pulse_shaped(symbols: Complexes, roll_off: Floats, time: Floats) -> Complexes:
    """A roll-off of NaN gives rectangular pulses."""
    steps = (np.arange(PULSE_SYMBOLS * PULSE_PHASES, dtype=np.float32) + 0.5) / PULSE_PHASES
    pulses = root_raised_cosine(steps - PULSE_SYMBOLS // 2, roll_off.astype(np.float32))
    pulses = np.where(np.isnan(roll_off), np.abs(steps - PULSE_SYMBOLS // 2) < 0.5, pulses)
    symbol, phase = np.divmod((time * PULSE_PHASES).astype(np.int64), PULSE_PHASES)
    rows = np.arange(len(time))[:, None]
    symbol += rows * symbols.shape[1] + PULSE_SYMBOLS - 1
    phase += rows * pulses.shape[1]
    flat = symbols.astype(np.complex64)
    wave = np.zeros(time.shape, np.complex64)
    for age in range(PULSE_SYMBOLS):
        wave += flat.take(symbol - age) * pulses.take(phase + age * PULSE_PHASES)
    return wave


def _staggered(symbols: Complexes, roll_off: Floats, time: Floats) -> Complexes:
    """Offset QPSK: Q changes half a symbol after I."""
    in_phase = _pulse_shaped(symbols.real, roll_off, time)
    return in_phase + 1j * _pulse_shaped(symbols.imag, roll_off, time + 0.5)


def _frequency_keyed(bits: Floats, index: Floats, time: Floats) -> Complexes:
    symbol = time.astype(np.int64)
    after, bit = (np.take_along_axis(each, symbol, 1) for each in (np.cumsum(bits, axis=1), bits))
    return phasor(index / 2 * (after + bit * (time - symbol - 1)))


def _gaussian_keyed(bits: Floats, bandwidth: Floats, time: Floats) -> Complexes:
    """Each bit turns the phase by a quarter, along a ramp that a Gaussian has smoothed."""
    deviation, symbol = np.sqrt(np.log(2)) / (2 * np.pi * bandwidth), time.astype(np.int64)

    def ramp(since: Floats) -> Floats:
        x = since / deviation
        return deviation * (x * scipy.special.ndtr(x) + np.exp(-x * x / 2) / np.sqrt(2 * np.pi))

    quarters = np.take_along_axis(np.cumsum(bits, axis=1), symbol, 1)
    for ahead in range(1, 4):
        since = time - symbol + 2 - ahead
        quarters += np.take_along_axis(bits, symbol + ahead, 1) * (ramp(since) - ramp(since - 1))
    return phasor(quarters / 4)


def _frequency_modulated(message: Floats, index: Floats, time: Floats) -> Complexes:
    """Analogue FM, by noise with the bandwidth of the symbols."""
    frequency = _pulse_shaped(message, np.full_like(index, 0.5), time).real
    return phasor(index / 2 * np.cumsum(frequency, axis=1) * (time[:, 1:2] - time[:, :1]))


def _chirped(_: Floats, index: Floats, time: Floats) -> Complexes:
    """Sweeps that are `index` symbol rates wide."""
    return phasor(index * CHIRP_SYMBOLS / 2 * (time / CHIRP_SYMBOLS % 1 - 0.5) ** 2)


SWEPT = {"fm": _frequency_modulated, "chirp": _chirped}
"""No core reads these, or 4FSK. They are played to be flagged."""


def _filtered(
    rng: np.random.Generator, noise: Complexes, offset: Floats, symbol_rate: Floats
) -> Complexes:
    """Noise in a tilted passband that holds the carrier, though seldom at its centre."""
    count, length = noise.shape
    needed = 0.7 * symbol_rate
    half_width = rng.uniform(np.minimum(np.maximum(needed, 0.1), 0.5), 0.5)
    centre = offset + (half_width - needed) * rng.triangular(-1, 0, 1, count)
    distance = ((np.fft.fftfreq(length) - centre[:, None] + 0.5) % 1 - 0.5) / half_width[:, None]
    steepness, tilt = rng.uniform(4, 30, (count, 1)), rng.uniform(-0.2, 0.2, (count, 1))
    gain = np.exp(tilt * distance) * (1 + np.tanh(steepness * (1 - np.abs(distance))))
    return unit_power(scipy.fft.ifft(scipy.fft.fft(noise) * gain.astype(np.float32)))


def phasor(turns: Floats) -> Complexes:
    angle = (2 * np.pi * (turns - np.rint(turns))).astype(np.float32)
    return np.cos(angle) + 1j * np.sin(angle)


def complex_noise(rng: np.random.Generator, count: int, length: int) -> Complexes:
    """White, with unit power."""
    parts = rng.standard_normal((count, 2 * length), np.float32)
    return parts.view(np.complex64) * np.float32(0.5**0.5)


def unit_power(frames: Complexes) -> Complexes:
    power = np.mean(frames.real**2 + frames.imag**2, axis=-1, keepdims=True)
    return frames / np.sqrt(np.maximum(power, 1e-30))
