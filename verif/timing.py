"""Measuring a core's rates and latency on its Verilog. No core's timing depends on its data."""

import numpy as np

from ..model.core.design import Design
from ..model.store.built import Timing
from .equality import check_in_volume
from .harness import Harness


def measure_timing(harness: Harness, design: Design, slack: int, lag: int = 0) -> Timing:
    """`slack` is how many input transfers the core has room for while it is busy. A frame that
    comes at a bad moment may wait for `lag` clocks more than the first one did.

    Channels take turns, and a result's clocks are from one of a channel's results to its next.
    """
    length, channels, results = design.samples_per_result, design.input.channels, 3
    longest = 0
    while True:
        trace = check_in_volume(harness, design, results, ragged=False)
        offers = trace.result_clocks.reshape(-1, channels)
        latencies = (offers - trace.input_clocks.reshape(-1, channels)[length - 1 :: length]).max(
            axis=1
        )
        # Latency grows until the queue is full. With no input behind it, the last result of any
        # run may also be a few clocks later.
        if latencies[-1] <= latencies[-2] or latencies.max() <= longest:
            break
        results, longest = 2 * results, latencies.max()
    taken = trace.input_clocks
    # If no run of `slack` inputs is served more slowly than it arrives, the room never runs out.
    slowest_run = int((taken[slack:] - taken[:-slack]).max())
    spacings = np.diff(offers, axis=0)
    may_pause = harness.spec.input.packets_per_second and slack >= length * channels
    return Timing(
        cycles_per_result=int(spacings.max() if harness.interface.is_gathered else spacings[-1, 0]),
        cycles_per_sample=-(-slowest_run // slack),
        latency_cycles=int(max(latencies.max(), latencies[0] + lag)),
        cycles_in_a_packet=int(np.diff(taken[channels : length * channels]).max())
        if may_pause
        else None,
    )
