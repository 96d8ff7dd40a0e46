"""Driving a datapath's two streams in Amaranth's simulator."""

import itertools

from amaranth import ClockDomain, Module
from amaranth.sim import Simulator


def stream_through(dut, inputs, results, chance=None, runs=1):
    """Each run's results as (words, flags, clock). With `chance`, both streams pause at random.

    There is a reset before each run but the first.
    """
    m, given = Module(), [[] for _ in range(runs)]
    m.domains.sync = sync = ClockDomain()
    m.submodules.dut = dut

    def moves():
        return chance is None or chance.random() < 0.7

    async def bench(sim):
        for run in given:
            taken = 0
            for clock in itertools.count():
                assert clock < 5000 * (len(inputs) + 1), "it is stuck"
                offers, wants = taken < len(inputs) and moves(), moves()
                sim.set(dut.i.valid, offers)
                sim.set(dut.i.payload, int(inputs[taken % len(inputs)]))
                sim.set(dut.o.ready, wants)
                *_, ready, valid, result = await sim.tick().sample(
                    dut.i.ready, dut.o.valid, dut.o.payload
                )
                taken += offers and ready
                if valid and wants:
                    run.append((list(result.words), result.flags, clock))
                if len(run) == results:
                    break
            sim.set(sync.rst, 1)
            await sim.tick()
            sim.set(sync.rst, 0)

    simulator = Simulator(m)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    return given
