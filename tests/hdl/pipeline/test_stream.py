import random

import numpy as np
from amaranth.sim import Simulator
from hertzforge.hdl.pipeline.stream import StreamStage
from hypothesis import given
from hypothesis import strategies as st
from stream_kernels import FRAMES, RandomStream


def taken_from(dut, case, chance):
    """What each output stream gave, and the clocks that the input took."""
    frame, samples = case.kernel.frame, case.inputs["samples"].ravel().tolist()
    found, clocks = {"o": [], "words": [], "blocks": []}, []

    def moves(share):
        return chance is None or chance.random() < share

    async def bench(sim):
        for clock in range(12 * len(samples)):
            n = len(clocks) % len(samples)
            step, last = int(case.inputs["step"][n // frame]), n % frame == frame - 1
            sim.set(dut.i.payload, {"samples": samples[n], "step": step, "last": last})
            sim.set(dut.i.valid, len(clocks) < len(samples) and moves(0.7))
            for name, share in zip(found, (0.7, 0.02, 0.1), strict=True):
                sim.set(getattr(dut, name).ready, len(clocks) == len(samples) or moves(share))
            for name, items in found.items():
                if sim.get((port := getattr(dut, name)).valid & port.ready):
                    items.append(sim.get(port.payload))
            clocks.extend([clock] * sim.get(dut.i.valid & dut.i.ready))
            if len(found["words"]) == 2 * FRAMES and clock > clocks[-1] + 80:
                break
            await sim.tick()

    simulator = Simulator(dut)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    return found, clocks


@given(st.integers(0, 10**6), st.integers(1, 4), st.booleans())
def test_a_random_stream_at_full_rate_or_with_gaps_and_stalls(seed, depth, pauses):
    case = RandomStream(seed)
    dut, expected = StreamStage(case.kernel, depth), case.expected
    found, clocks = taken_from(dut, case, random.Random(seed) if pauses else None)
    assert [one.sample for one in found["o"]] == np.ravel(expected["sample"]).tolist()
    assert found["blocks"] == np.ravel(expected["block"]).tolist()
    assert (found["words"][::2], found["words"][1::2]) == (expected["total"], expected["same_step"])
    assert pauses or clocks == list(range(len(clocks)))
