"""Holding the Verilog to the golden model, bit for bit."""

import numpy as np

from ..model.arrays import Ints
from ..model.checks.flags import FLAG_BITS
from ..model.core.design import Design, Results
from ..model.core.interface import TID_PLACE, TLAST
from ..model.errors import Mismatch
from ..model.signals.seeds import Purpose, generator
from .harness import Harness, Trace
from .stimulus import Stimulus, mixed_stimulus


def require_equal(verilog: Results, model: Results) -> None:
    if len(verilog.words) != len(model.words):
        raise Mismatch(
            f"the Verilog gave {len(verilog.words)} results, and the model {len(model.words)}"
        )
    differing = np.flatnonzero(
        (verilog.words != model.words).any(axis=1) | (verilog.flags != model.flags)
    )
    if len(differing):
        first = differing[0]
        raise Mismatch(
            f"result {first} differs: the Verilog gave {_shown(verilog, first)}, the model "
            f"{_shown(model, first)} ({len(differing)} of {len(model.words)} results differ)"
        )


def _shown(results: Results, index: int) -> str:
    words = "_".join(f"{word:08x}" for word in results.words[index, ::-1].astype(np.uint32))
    channel, flags = divmod(results.flags[index], 1 << FLAG_BITS)
    return f"0x{words} with flags {flags}" + f" on channel {channel}" * bool(channel)


def check_in_volume(harness: Harness, design: Design, results: int, ragged: bool = True) -> Trace:
    rng = generator(harness.spec.seed, Purpose.VERIFYING)
    words, expected = stimulus = mixed_stimulus(harness.spec, design, rng, results, ragged)
    trace = harness.trace(words, len(expected.words))
    require_equal(trace.results, expected)
    require_corrected(design, stimulus, trace.corrected)
    return trace


def corrected_words(design: Design, words: Ints, results: Results) -> Ints:
    """What `m_iq_axis` must give for these port words: data, then tlast, then the flags."""
    layout, length = design.input, design.samples_per_result
    samples = layout.samples(words)
    if layout.packets:
        samples = design.fitted(np.split(samples, np.flatnonzero(words & TLAST) + 1)[:-1])
    rails = design.corrected(samples, results) + (layout.encoding == "offset") * 2 ** (
        layout.bits - 1
    )
    lanes = rails % (1 << layout.lane_width)
    given = lanes[:, 0] | lanes[:, 1] << layout.lane_width
    given[length - 1 :: length] |= TLAST
    return given | np.repeat(results.flags, length) << TID_PLACE


def require_corrected(design: Design, stimulus: Stimulus, given: Ints) -> None:
    expected = corrected_words(design, *stimulus) if design.is_corrected else given[:0]
    if len(given) != len(expected):
        raise Mismatch(
            f"the Verilog gave {len(given)} corrected samples, and the model {len(expected)}"
        )
    for first in np.flatnonzero(given != expected)[:1]:
        raise Mismatch(
            f"corrected sample {first} differs: the Verilog gave {given[first]:#x}, and the model "
            f"{expected[first]:#x}"
        )
