"""From input transfers to the samples that make a frame: a CIC decimator and a shift."""

import numpy as np

from ..arrays import Floats, Ints
from ..fixed.frozen import Frozen
from ..fixed.integers import shift_left

# From this ratio on, a product of matrices is faster than the running sums.
MIN_POLYPHASE_RATIO = 16


class CicDecimator(Frozen):
    """A cascaded integrator-comb (CIC, or Hogenauer) decimator, in exact integers.

    It filters by H(z) = ((1 - z**-R) / (1 - z**-1))**N, for R = `ratio` and N = `order`, and keeps
    the last output of every R. The gain at DC is R**N * 2**shift, and the group delay is N (R - 1)
    / 2 inputs.
    """

    input_span: tuple[int, int]
    ternary: bool = False
    """Whether a stream can be 0 as well as -1 and +1."""
    oversampling: int = 1
    decimation: int = 1
    order: int = 1
    """How many moving sums, each `ratio` inputs long."""
    mirrored: bool = False
    """Every second input is complemented first, which brings a band near Nyquist down to DC."""
    shift: int = 0
    """Samples end up multiplied by 2**shift, rounded down."""
    on_stream: bool = False
    """The estimator's first layer takes the stream itself, and forms the same sums on its way."""
    tapered: bool = False
    """For one moving sum of a 1-bit stream: its first and last input count half. That halves the
    modulator's noise, most of which lies near the stream's Nyquist frequency."""
    is_complex: bool = False
    """I and Q are a last axis, and are filtered alike."""

    @property
    def ratio(self) -> int:
        return self.oversampling * self.decimation

    @property
    def skipped(self) -> int:
        """Samples at the start of each frame that go unused, as they reach into the one before."""
        return self.order - 1 if self.on_stream else 0

    @property
    def history(self) -> int:
        """Samples at the start of a result that depend on the input before it."""
        return self.order - 1 - self.skipped

    @property
    def unshifted_span(self) -> tuple[int, int]:
        gain = self.ratio**self.order - self.tapered
        return self.input_span[0] * gain, self.input_span[1] * gain

    @property
    def span(self) -> tuple[int, int]:
        low, high = shift_left(np.array(self.unshifted_span), self.shift).tolist()
        return low, high

    @property
    def full_scale(self) -> float:
        return -self.unshifted_span[0] * 2.0**self.shift

    def frequency(self, cycles_per_sample: Floats) -> Floats:
        """Where a tone at the spec's sample rate appears, in cycles for each decimated sample."""
        return (0.5 - cycles_per_sample if self.mirrored else cycles_per_sample) * self.decimation

    def band(self, relative_band: tuple[float, float]) -> tuple[float, float]:
        low, high = np.sort(self.frequency(np.array(relative_band))).tolist()
        return low, high

    def gain(self, decimated_frequency: Floats) -> Floats:
        """|H| over its value at DC, for a frequency in cycles for each decimated sample."""
        per_input = decimated_frequency / self.ratio
        aliased = per_input - np.rint(per_input)
        return np.abs(np.sinc(aliased * self.ratio) / np.sinc(aliased)) ** self.order

    def apply(self, inputs: Ints) -> Ints:
        """Along the last axis of each rail, from rest."""
        if self.ratio == 1:
            return shift_left(inputs, self.shift)
        if self.is_complex:
            rail = self.changed(is_complex=False)
            return np.stack([rail.apply(inputs[..., n]) for n in range(2)], axis=-1)
        if self.mirrored:
            inputs = inputs ^ -(np.arange(inputs.shape[-1]) & 1)
        if self.tapered:
            inputs = inputs + np.roll(inputs, 1, axis=-1) >> 1
            inputs[..., :: self.ratio] = 0
        if self.ratio >= MIN_POLYPHASE_RATIO and -self.unshifted_span[0] < 1 << 52:
            return shift_left(self._by_blocks(inputs), self.shift)
        # The sums may wrap. The differences undo that exactly, as they do in hardware.
        for _ in range(self.order):
            inputs = np.cumsum(inputs, axis=-1)
        samples = inputs[..., self.ratio - 1 :: self.ratio]
        for _ in range(self.order):
            samples = np.diff(samples, axis=-1, prepend=0)
        return shift_left(samples, self.shift)

    def _by_blocks(self, inputs: Ints) -> Ints:
        """The same filter in polyphase form. Floats hold these sums exactly."""
        ratio, count = self.ratio, inputs.shape[-1] // self.ratio
        taps = np.eye(1, self.order * ratio)[0]
        for _ in range(self.order):
            taps = np.cumsum(taps - np.pad(taps, (ratio, 0))[: len(taps)])
        blocks = inputs[..., : count * ratio].astype(float).reshape(-1, ratio)
        parts = blocks @ taps.reshape(self.order, ratio)[:, ::-1].T
        parts = parts.astype(np.int64).reshape(*inputs.shape[:-1], count, self.order)
        for age in range(1, self.order):
            parts[..., age:, 0] += parts[..., :-age, age]
        return parts[..., 0]
