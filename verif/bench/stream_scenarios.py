"""What the bench puts a core with `s_axis` through. Each scenario returns its count of results."""

import itertools
from collections.abc import Awaitable, Callable, Iterable, Iterator
from typing import Any

import cocotb
import numpy as np
from cocotb.triggers import RisingEdge
from cocotbext.axi import AxiStreamSink

from ...model.errors import CheckFailed
from ...model.signals.seeds import Purpose, generator
from ...model.store.built import BuiltCore
from ..equality import require_corrected, require_equal
from ..stimulus import Stimulus, mixed_stimulus
from .ports import StreamPorts, clocks

# About how long each scenario runs. A slow core still gets MIN_RESULTS.
CLOCKS_PER_SCENARIO = 20_000
MIN_RESULTS = 2
LONGEST_SAMPLE_STALL = 6


class StreamScenarios:
    def __init__(self, dut: Any, core: BuiltCore) -> None:
        self._core, self._stated = core, core.manifest
        self._is_slow = self._stated.cycles_per_result > CLOCKS_PER_SCENARIO
        self._ports = StreamPorts(dut, core.design.interface, self._is_slow)
        self._rng = generator(core.spec.seed, Purpose.VERIFYING)
        result_clocks = max(self._stated.cycles_per_result, self._stated.latency_cycles)
        self._count = max(CLOCKS_PER_SCENARIO // result_clocks, MIN_RESULTS)
        self._longest_stall = min(4 * result_clocks, CLOCKS_PER_SCENARIO)

    def all(self) -> list[Callable[[], Awaitable[int]]]:
        return [
            self.full_rate_from_power_up,
            self.source_that_cannot_wait,
            self.random_gaps_and_stalls,
            self.periodic_gaps_and_stalls,
            self.reset_at_any_moment,
        ]

    async def full_rate_from_power_up(self) -> int:
        stated, ports = self._stated, self._ports
        stimulus = self._stimulus(self._count, ragged=False)
        ports.send(stimulus.words)
        checked = await self._expect(stimulus)
        interface, length = self._core.design.interface, stated.samples_per_result
        offers, taken = (
            np.reshape(each, (-1, interface.input.channels))
            for each in (ports.offer_clocks, ports.input_clocks)
        )
        latency = (offers - taken[length - 1 :: length]).max()
        if latency > stated.latency_cycles:
            raise CheckFailed(
                f"latency was {latency:.0f} clocks, and latency_cycles is {stated.latency_cycles}"
            )
        for interval in np.diff(offers, axis=0).flat:
            # Gathered samples share a memory with those being read, so some results come sooner.
            is_early = interval < stated.cycles_per_result and not interface.is_gathered
            if is_early or interval > stated.cycles_per_result:
                raise CheckFailed(
                    f"results came {interval:.0f} clocks apart, and cycles_per_result is "
                    f"{stated.cycles_per_result}"
                )
        return checked

    async def source_that_cannot_wait(self) -> int:
        spacing = self._stated.cycles_per_sample
        transfers = self._stated.samples_per_result * self._core.design.input.channels
        count = 4 * CLOCKS_PER_SCENARIO // (spacing * transfers)
        await self._ports.reset()
        stimulus = self._stimulus(min(max(count, MIN_RESULTS), self._count), ragged=False)
        await self._ports.send_unheeding(stimulus.words, spacing)
        return await self._expect(stimulus)

    async def random_gaps_and_stalls(self) -> int:
        gaps = self._random_spells(min(self._stated.cycles_per_sample + 3, 100))
        return await self._hindered(gaps, self._random_spells(self._longest_stall))

    async def periodic_gaps_and_stalls(self) -> int:
        return await self._hindered(itertools.cycle([2, 1]), itertools.cycle([11, 2]))

    async def reset_at_any_moment(self) -> int:
        ports, stated, checked = self._ports, self._stated, 0
        in_mid_frame = stated.samples_per_result // 2
        result_waiting = stated.cycles_per_result + stated.latency_cycles + 8
        at_random = self._rng.integers(1, result_waiting, self._count // 3)
        for moment in (in_mid_frame, result_waiting, *at_random.tolist()):
            await ports.reset()
            ports.sink.pause = True
            ports.send(self._stimulus(2).words)
            await clocks(moment)
            await ports.reset()
            ports.sink.pause = False
            stimulus = self._stimulus(1)
            ports.send(stimulus.words)
            checked += await self._expect(stimulus)
        return checked

    async def _hindered(self, gaps: Iterable[int], stalls: Iterable[int]) -> int:
        ports = self._ports
        await ports.reset()
        stimulus = self._stimulus(self._count)
        sides = [(ports.source, gaps), (ports.sink, stalls)]
        sides += [(sink, self._random_spells(LONGEST_SAMPLE_STALL)) for sink in ports.sinks[1:]]
        hindrances = [cocotb.start_soon(_pause_by_turns(*side, self._is_slow)) for side in sides]
        ports.send(stimulus.words)
        checked = await self._expect(stimulus)
        for task in hindrances:
            task.cancel()
        for side, _ in sides:
            side.pause = False
        return checked

    def _random_spells(self, longest: int) -> Iterator[int]:
        while True:
            yield int(np.exp(self._rng.uniform(0, np.log(longest + 1))))

    def _stimulus(self, results: int, ragged: bool = True) -> Stimulus:
        return mixed_stimulus(self._core.spec, self._core.design, self._rng, results, ragged)

    async def _expect(self, stimulus: Stimulus) -> int:
        expected, latency = stimulus.expected, self._stated.latency_cycles
        patience = 2 * (latency + self._stated.cycles_per_result + self._longest_stall) + 200
        patience += (
            2
            * LONGEST_SAMPLE_STALL
            * self._stated.samples_per_result
            * self._core.design.is_corrected
        )
        await self._ports.wait_for(len(expected.words), patience)
        # Long enough for a result that should not come.
        await clocks(latency + 16)
        require_equal(self._ports.take_results(), expected)
        require_corrected(self._core.design, stimulus, self._ports.take_corrected())
        return len(expected.words)


async def _pause_by_turns(side: Any, spells: Iterable[int], may_sleep: bool) -> None:
    """If it `may_sleep`, the spells go on only while the core is ready for this side."""
    willing = side.bus.tvalid if isinstance(side, AxiStreamSink) else side.bus.tready
    for length in spells:
        side.pause = not side.pause
        if may_sleep and not willing.value:
            await RisingEdge(willing)
        await clocks(length)
