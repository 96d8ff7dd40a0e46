"""Measuring a core's rates and latency on its Verilog. No core's timing depends on its data."""

from ..model.core.design import Design
from ..model.store.built import Timing
from .equality import check_in_volume
from .harness import Harness


def measure_timing(harness: Harness, design: Design, slack: int) -> Timing:
    """`slack` is how many input transfers the core has room for while it is busy."""
    length, results = design.samples_per_result, 3
    while True:
        trace = check_in_volume(harness, design, results, ragged=False)
        latencies = trace.result_clocks - trace.input_clocks[length - 1 :: length]
        # Latency grows until the queue is full.
        if latencies[-1] == latencies[-2]:
            break
        results *= 2
    taken = trace.input_clocks
    # If no run of `slack` inputs is served more slowly than it arrives, the room never runs out.
    slowest_run = int((taken[slack:] - taken[:-slack]).max())
    return Timing(
        cycles_per_result=int(trace.result_clocks[-1] - trace.result_clocks[-2]),
        cycles_per_sample=-(-slowest_run // slack),
        latency_cycles=int(latencies.max()),
    )
