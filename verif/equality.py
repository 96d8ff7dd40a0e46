"""Holding the Verilog to the golden model, bit for bit."""

import numpy as np

from ..model.core.design import Design, Results
from ..model.core.flags import FLAG_BITS
from ..model.errors import CheckFailed
from ..model.signals.seeds import Purpose, generator
from .harness import Harness, Trace
from .stimulus import mixed_stimulus


def require_equal(verilog: Results, model: Results) -> None:
    if len(verilog.words) != len(model.words):
        raise CheckFailed(
            f"the Verilog gave {len(verilog.words)} results, and the model {len(model.words)}"
        )
    differing = np.flatnonzero(
        (verilog.words != model.words).any(axis=1) | (verilog.flags != model.flags)
    )
    if len(differing):
        first = differing[0]
        raise CheckFailed(
            f"result {first} differs: the Verilog gave {_shown(verilog, first)}, the model "
            f"{_shown(model, first)} ({len(differing)} of {len(model.words)} results differ)"
        )


def _shown(results: Results, index: int) -> str:
    words = "_".join(f"{word:08x}" for word in results.words[index, ::-1].astype(np.uint32))
    channel, flags = divmod(results.flags[index], 1 << FLAG_BITS)
    return f"0x{words} with flags {flags}" + f" on channel {channel}" * bool(channel)


def check_in_volume(harness: Harness, design: Design, results: int, ragged: bool = True) -> Trace:
    rng = generator(harness.spec.seed, Purpose.VERIFYING)
    words, expected = mixed_stimulus(harness.spec, design, rng, results, ragged)
    trace = harness.trace(words, len(expected.words))
    require_equal(trace.results, expected)
    return trace
