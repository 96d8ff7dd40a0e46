"""The cocotb bench for any core. It knows the ports and `core.json`, and runs in the simulator."""

import itertools
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import cocotb
import numpy as np
from cocotb.triggers import FallingEdge
from cocotbext.axi import AxiStreamSink, AxiStreamSource

from ..model.arrays import Ints
from ..model.built import BuiltCore, open_core
from ..model.cores.design import Results
from ..model.errors import CheckFailed
from ..model.signals.converter import port_words
from ..model.signals.tones import Purpose, generator
from .equality import require_equal
from .ports import Ports, clocks
from .stimulus import mixed_samples

# About how long each scenario runs. A slow core still gets LEAST_RESULTS.
CLOCKS_PER_SCENARIO = 25_000
LEAST_RESULTS = 2


class Bench:
    def __init__(self, ports: Ports, core: BuiltCore) -> None:
        self._ports, self._core, self._stated = ports, core, core.manifest
        self._rng = generator(core.spec.seed, Purpose.VERIFYING)
        self._count = max(CLOCKS_PER_SCENARIO // self._stated.cycles_per_result, LEAST_RESULTS)
        self._longest_stall = min(2 * self._stated.cycles_per_result, CLOCKS_PER_SCENARIO)
        self.checked = 0

    async def full_rate_from_power_up(self) -> None:
        stated, ports = self._stated, self._ports
        words, expected = self._stimulus(self._count + 1)
        ports.send(words)
        await self._expect(expected)
        offers, length = np.array(ports.offer_clocks), stated.samples_per_result
        latency = (offers - ports.input_clocks[length - 1 :: length]).max()
        if latency > stated.latency_cycles:
            raise CheckFailed(
                f"latency was {latency} clocks, and latency_cycles is {stated.latency_cycles}"
            )
        for interval in np.diff(offers):
            if interval != stated.cycles_per_result:
                raise CheckFailed(
                    f"results came {interval} clocks apart, and cycles_per_result is "
                    f"{stated.cycles_per_result}"
                )

    async def source_that_cannot_wait(self) -> None:
        spacing = self._stated.cycles_per_sample
        count = 4 * CLOCKS_PER_SCENARIO // (spacing * self._stated.samples_per_result)
        await self._ports.reset()
        words, expected = self._stimulus(min(max(count, LEAST_RESULTS + 1), self._count + 1))
        await self._ports.send_unheeding(words, spacing)
        await self._expect(expected)

    async def random_gaps_and_stalls(self) -> None:
        gaps = self._random_spells(min(self._stated.cycles_per_sample + 3, 100))
        await self._hindered(gaps, self._random_spells(self._longest_stall))

    async def periodic_gaps_and_stalls(self) -> None:
        await self._hindered(itertools.cycle([2, 1]), itertools.cycle([11, 2]))

    async def reset_at_any_moment(self) -> None:
        ports, stated = self._ports, self._stated
        in_mid_frame = stated.samples_per_result // 2
        result_waiting = 2 * stated.cycles_per_result + 8
        at_random = self._rng.integers(1, result_waiting, self._count // 3)
        for moment in (in_mid_frame, result_waiting, *at_random.tolist()):
            await ports.reset()
            ports.sink.pause = True
            ports.send(self._stimulus(2)[0])
            await clocks(moment)
            await ports.reset()
            ports.sink.pause = False
            words, expected = self._stimulus(1 + stated.settling_results)
            ports.send(words)
            await self._expect(expected)

    async def _hindered(self, gaps: Iterable[int], stalls: Iterable[int]) -> None:
        ports = self._ports
        await ports.reset()
        words, expected = self._stimulus(self._count)
        sides = ((ports.source, gaps), (ports.sink, stalls))
        hindrances = [cocotb.start_soon(_pause_by_turns(*side)) for side in sides]
        ports.send(words)
        await self._expect(expected)
        for task in hindrances:
            task.cancel()
        ports.source.pause = ports.sink.pause = False

    def _random_spells(self, longest: int) -> Iterator[int]:
        while True:
            yield int(np.exp(self._rng.uniform(0, np.log(longest + 1))))

    def _stimulus(self, results: int) -> tuple[Ints, Results]:
        core = self._core
        samples = mixed_samples(core.spec, self._rng, results, self._stated.samples_per_result)
        return port_words(core.spec.input, samples, junk=self._rng), core.design.results(samples)

    async def _expect(self, expected: Results) -> None:
        latency = self._stated.latency_cycles
        patience = 2 * (latency + self._stated.cycles_per_result + self._longest_stall) + 200
        given = await self._ports.collect(len(expected.words), patience, linger=latency + 16)
        require_equal(given, expected)
        self.checked += len(expected.words)


async def _pause_by_turns(side: AxiStreamSource | AxiStreamSink, spells: Iterable[int]) -> None:
    for length in spells:
        side.pause = not side.pause
        await clocks(length)


SCENARIOS = (
    Bench.full_rate_from_power_up,
    Bench.source_that_cannot_wait,
    Bench.random_gaps_and_stalls,
    Bench.periodic_gaps_and_stalls,
    Bench.reset_at_any_moment,
)


@cocotb.test()
async def every_scenario(dut: Any) -> None:
    bench = Bench(Ports(dut), open_core(Path(os.environ["HERTZFORGE_BENCH_CORE"])))
    await FallingEdge(dut.aclk)
    await clocks(1)
    passed, failure = {}, None
    for scenario in SCENARIOS:
        title, bench.checked = scenario.__name__.replace("_", " "), 0
        try:
            await scenario(bench)
        except CheckFailed as error:
            failure = f"{title}: {error}"
            break
        passed[title] = bench.checked
    Path("outcome.json").write_text(json.dumps({"passed": passed, "failure": failure}), "utf-8")
    assert failure is None, failure
