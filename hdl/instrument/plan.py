"""The rates that a board's crystal really gives a core, and what follows from them."""

import math
from dataclasses import dataclass

from ...model.signals.bounds import cramer_rao
from ...model.spec import Spec
from .printer import LINE_CHARACTERS

BAUD = 115_200
# A character takes ten bits. The eleventh leaves time for scaling, and for the UART's first wait.
BITS_PER_CHARACTER = 11
# However fine the bound, the printer's word grows no further.
MAX_DECIMALS = 12
# The test tone's place in the band: off its centre, where a core that saw nothing might answer.
TEST_TONE_PLACE = 0.7


@dataclass(frozen=True)
class Rates:
    """A spec's rates, in hertz, once its input comes every whole number of clocks."""

    spec: Spec
    samples_per_result: int
    clock_hz: float

    @property
    def period(self) -> int:
        """Clocks for each input."""
        return max(round(self.clock_hz / self.spec.input_rate), 1)

    @property
    def input_rate(self) -> float:
        return self.clock_hz / self.period

    @property
    def sample_rate(self) -> float:
        return self.input_rate / self.spec.input.transfers_per_sample

    @property
    def band(self) -> tuple[float, float]:
        low, high = self.spec.signal.relative_band
        return low * self.sample_rate, high * self.sample_rate

    @property
    def test_tone_hz(self) -> float:
        """A round number near `TEST_TONE_PLACE`."""
        low, high = self.band
        return round(low + TEST_TONE_PLACE * (high - low), 1 - math.floor(math.log10(high - low)))

    @property
    def whole_digits(self) -> int:
        return len(str(math.ceil(self.sample_rate / 2)))

    @property
    def decimals(self) -> int:
        """Down to the least error that the spec allows."""
        samples = self.samples_per_result / self.spec.input.transfers_per_sample
        finest = cramer_rao(self.spec.signal.snr_db[1], samples) * self.sample_rate
        return min(max(math.ceil(-math.log10(finest / 2)), 1), MAX_DECIMALS)

    @property
    def bit_clocks(self) -> int:
        return round(self.clock_hz / BAUD)

    @property
    def results_per_line(self) -> int:
        """Where results come faster than the UART can send them, only some are printed."""
        characters = self.whole_digits + self.decimals + LINE_CHARACTERS
        line_clocks = BITS_PER_CHARACTER * self.bit_clocks * characters
        return math.ceil(line_clocks / (self.period * self.samples_per_result))

    @property
    def lines_per_second(self) -> float:
        return self.input_rate / self.samples_per_result / self.results_per_line
