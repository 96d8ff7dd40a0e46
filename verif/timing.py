"""Measuring a core's rates and latency on its Verilog. No core's timing depends on its data."""

import numpy as np

from ..model.built import Timing
from .harness import Harness


def measure_timing(harness: Harness, slack: int) -> Timing:
    """`slack` is how many input transfers the core has room for while it is busy."""
    length = harness.samples_per_result
    results = 3
    while True:
        # The last result is not counted: with no input behind it, the queue runs dry.
        trace = harness.trace(np.zeros((results + 1) * length, np.int64))
        latencies = (trace.result_clocks - trace.input_clocks[length - 1 :: length])[:-1]
        # Latency grows until the queue is full.
        if latencies[-1] == latencies[-2]:
            break
        results *= 2
    taken = trace.input_clocks
    # If no run of `slack` inputs is served more slowly than it arrives, the room never runs out.
    slowest_run = int((taken[slack:] - taken[:-slack]).max())
    return Timing(
        cycles_per_result=int(trace.result_clocks[-2] - trace.result_clocks[-3]),
        cycles_per_sample=-(-slowest_run // slack),
        latency_cycles=int(latencies.max()),
    )
