"""The rates that a board's crystal really gives a core, and what follows from them."""

import math
from dataclasses import dataclass
from functools import cached_property

from ...model.checks.flags import FLAG_BITS, FLAGS_FIELD
from ...model.core.design import Design
from ...model.fixed.kernel import WORD_BITS
from ...model.signals.bounds import cramer_rao
from ...model.spec import Spec
from .printer import Number, line_of

BAUD = 115_200
# A character takes ten bits. The eleventh leaves time for scaling, and for the UART's first wait.
BITS_PER_CHARACTER = 11
# However fine the bound, the printer's word grows no further.
MAX_DECIMALS = 12
# The test tone's place in the band: off its centre, where a core that saw nothing might answer.
TEST_TONE_PLACE = 0.7
# For each field, the power of the sample rate that it follows, and its decimals. None is one more
# than the frequency has.
FIELD_STYLES = {
    "uncertainty_hz": (1, None),
    "amplitude": (0, 5),
    "phase_rad": (0, 4),
    "rate_hz_per_s": (2, 3),
    "snr_db": (0, 1),
}


@dataclass(frozen=True)
class Rates:
    """A spec's rates, in hertz, once its input comes every whole number of clocks."""

    spec: Spec
    design: Design
    clock_hz: float

    @property
    def period(self) -> int:
        """Clocks for each input, of any channel."""
        return max(round(self.clock_hz / self.spec.transfer_rate), 1)

    @property
    def input_rate(self) -> float:
        return self.clock_hz / self.period / self.channels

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

    @cached_property
    def numbers(self) -> list[Number]:
        """The line: the frequency, the flags, each other field, and the channel."""
        faster = self.sample_rate / self.spec.signal.sample_rate
        numbers = [
            Number("", self.sample_rate / 2**WORD_BITS, WORD_BITS - 1, self.decimals, " Hz"),
            Number(", flags ", 1, FLAG_BITS, 0),
        ]
        for out in self.design.kernel().outputs[1:]:
            if out.name != FLAGS_FIELD:
                power, decimals = FIELD_STYLES[out.name]
                bits = min(max(map(abs, out.value.span)).bit_length() + out.shift, WORD_BITS - 1)
                decimals = decimals or self.decimals + 1
                numbers.append(Number(f", {out.name} ", out.scale * faster**power, bits, decimals))
        return numbers + [Number(", channel ", 1, FLAG_BITS, 0)] * (self.channels > 1)

    @property
    def channels(self) -> int:
        return self.spec.input.channels

    @property
    def samples_per_result(self) -> int:
        return self.design.samples_per_result

    @property
    def decimals(self) -> int:
        """Down to the least error that the spec allows."""
        samples = self.design.window.length / self.spec.input.transfers_per_sample
        finest = cramer_rao(self.spec.signal.snr_db[1], samples) * self.sample_rate
        return min(max(math.ceil(-math.log10(finest / 2)), 1), MAX_DECIMALS)

    @property
    def bit_clocks(self) -> int:
        return round(self.clock_hz / BAUD)

    @property
    def results_per_line(self) -> int:
        """Where results come faster than the UART can send them, only some are printed.

        Channels' results come in bursts, so a line waits whole rounds, and is the next channel's.
        """
        line_clocks = BITS_PER_CHARACTER * self.bit_clocks * len(line_of(self.numbers))
        rounds = math.ceil(line_clocks / (self.period * self.samples_per_result * self.channels))
        return rounds * self.channels + (self.channels > 1)

    @property
    def lines_per_second(self) -> float:
        return self.input_rate * self.channels / self.samples_per_result / self.results_per_line
