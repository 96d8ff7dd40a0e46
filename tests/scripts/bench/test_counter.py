import numpy as np
import pytest
from amaranth.sim import Simulator
from hertzforge.scripts.bench.counter import Counter, CounterCore
from support import cosines


@pytest.mark.parametrize("both_edges", [False, True])
def test_the_rival_is_its_model_and_measures_a_clean_tone(both_edges):
    counter, frequencies = Counter(12, 60, 200, 6, 14, both_edges), np.linspace(0.05, 0.2, 12)
    rows = np.rint(2047 * cosines(frequencies, 60)).astype(int)
    assert counter.frequencies(rows) == pytest.approx(frequencies, abs=3e-4)
    rows = np.vstack(
        [rows, np.random.default_rng(0).integers(-2048, 2048, (8, 60)), np.zeros(60, int)]
    )
    core, given = CounterCore(counter), []

    async def bench(sim):
        for row in rows:
            for sample in row.tolist():
                sim.set(core.i.payload, sample)
                sim.set(core.i.valid, 1)
                await sim.tick().until(core.i.ready)
            sim.set(core.i.valid, 0)
            sim.set(core.o.ready, 1)
            given.extend(await sim.tick().sample(core.o.payload).until(core.o.valid))

    simulator = Simulator(core)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    assert given == (counter.frequencies(rows) * 2**14).tolist()
