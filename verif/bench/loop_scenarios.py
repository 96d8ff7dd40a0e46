"""What the bench puts a comparator core through, with its loop closed by an analogue model."""

import itertools
import math
from collections.abc import Awaitable, Callable
from typing import Any

import cocotb
import numpy as np

from ...model.arrays import Floats
from ...model.checks.flags import Flag
from ...model.core.design import Results
from ...model.errors import CheckFailed
from ...model.signals.converter import rc_loop
from ...model.signals.modulators import COMPARATOR_NOISE, COMPARATOR_OFFSET, PART_TOLERANCE
from ...model.signals.seeds import Purpose, generator
from ...model.signals.tones import draw_tones
from ...model.spec import ToneSignal
from ...model.store.built import BuiltCore
from ..equality import require_equal
from .ports import OutputPorts, clocks, now

# A clean tone may be off by this many times the error stated for the noisiest.
MAX_ERRORS = 5


class Capacitor:
    """The RC filter, charged by the `feedback` pin itself and exact between its edges."""

    def __init__(self, feedback: Any, time_constant_clocks: float) -> None:
        self._pin, self._time_constant = feedback, time_constant_clocks
        self._voltage, self._since, self._drive = 0.0, now(), 2 * int(feedback.value) - 1
        self.watcher = cocotb.start_soon(self._watch())

    def voltage(self) -> float:
        decay = math.exp((self._since - now()) / self._time_constant)
        return self._drive + (self._voltage - self._drive) * decay

    async def _watch(self) -> None:
        while True:
            await self._pin.value_change
            self._voltage, self._since = self.voltage(), now()
            self._drive = 2 * int(self._pin.value) - 1


class LoopScenarios:
    def __init__(self, dut: Any, core: BuiltCore) -> None:
        self._ports, self._core, self._stated = (
            OutputPorts(dut, core.design.interface),
            core,
            core.manifest,
        )
        self._rng = generator(core.spec.seed, Purpose.VERIFYING)

    def all(self) -> list[Callable[[], Awaitable[int]]]:
        return [self.closed_loop_with_parts_at_their_limits, self.results_lost_under_a_stall]

    async def closed_loop_with_parts_at_their_limits(self) -> int:
        stated, checked, flags = self._stated, 0, []
        count = stated.settling_results + max(min(20_000 // stated.cycles_per_result, 4), 1)
        for parts, offset in itertools.product((-1, 1), repeat=2):
            frequency, wave = self._tone(count)
            expected = await self._track(wave, (1 + parts * PART_TOLERANCE) ** 2, offset)
            given = self._ports.take_results()
            require_equal(given, expected)
            self._check_timing()
            settled = slice(stated.settling_results, None)
            error = np.abs(given.hertz(stated.sample_rate) - frequency)[settled].max()
            if error > MAX_ERRORS * stated.rms_error_hz:
                raise CheckFailed(f"a tone at {frequency:.6g} Hz was read {error:.3g} Hz off")
            checked += count
            flags += given.flags[settled].tolist()
        if 2 * np.count_nonzero(flags) > len(flags):
            raise CheckFailed(f"the loop does not track: clean tones were flagged {flags}")
        return checked

    async def results_lost_under_a_stall(self) -> int:
        """The first result waits through the second, so the third must say that one was lost."""
        stated, sink = self._stated, self._ports.sink

        async def stall() -> None:
            sink.pause = True
            await clocks(5 * stated.cycles_per_result // 2 + stated.latency_cycles)
            sink.pause = False

        cocotb.start_soon(stall())
        words, flags = await self._track(self._tone(4)[1], 1, 0)
        flags[2] |= Flag.LOST
        kept = self._core.design.flagged(np.delete(words, 1, axis=0), np.delete(flags, 1))
        require_equal(self._ports.take_results(), kept)
        return 3

    def _tone(self, results: int) -> tuple[float, Floats]:
        spec, oversampling = self._core.spec, self._core.spec.input.oversampling
        assert isinstance(spec.signal, ToneSignal)
        tone = draw_tones(spec.signal.narrowed(snr_db=spec.signal.snr_db[1]), self._rng, 1)
        length = results * self._stated.samples_per_result // oversampling
        hertz = float(tone.frequency[0]) * spec.signal.sample_rate
        return hertz, tone.waveform(self._rng, length, oversampling)[0]

    async def _track(self, wave: Floats, parts: float, offset: int) -> Results:
        """Close the loop on `wave` from reset. Returns the model's results for what was sensed."""
        ports, period = self._ports, self._stated.cycles_per_sample
        await ports.reset()
        nominal = rc_loop(self._core.spec).time_constant * period
        capacitor = Capacitor(ports.dut.feedback, nominal * parts)
        faults = offset * COMPARATOR_OFFSET + COMPARATOR_NOISE * self._rng.standard_normal(
            len(wave)
        )
        sensed = []
        for index, value in enumerate((wave + faults).tolist()):
            # The comparator's answer counts in a period's last clock.
            if wait := period - (index == 0):
                await clocks(wait)
            sensed.append(value > capacitor.voltage())
            ports.dut.sense.value = sensed[-1]
            ports.input_clocks.append(now() + 0.5)
        await clocks(self._stated.latency_cycles + 4)
        capacitor.watcher.cancel()
        return self._core.design.results(2 * np.array(sensed, np.int64) - 1)

    def _check_timing(self) -> None:
        ports, stated = self._ports, self._stated
        ends = ports.input_clocks[stated.samples_per_result - 1 :: stated.samples_per_result]
        if (latency := np.subtract(ports.offer_clocks, ends).max()) > stated.latency_cycles:
            raise CheckFailed(
                f"latency was {latency:.0f} clocks, and latency_cycles is {stated.latency_cycles}"
            )
