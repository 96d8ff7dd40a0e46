"""Every claim of every shape of program, on the input that comes nearest to breaking it."""

import numpy as np
import pytest
from hertzforge.hdl.sequencer.interpreter import interpret
from hertzforge.hdl.tone.area.program import write_program
from hertzforge.model.fixed.numpy_backend import kernel_results
from shapes import FFT_SHAPES, SEQUENCER_SHAPES, SHAPES
from support import PAPER, designed

LANES = 400
CORES = {
    "paper": ({}, {}, PAPER),
    **SHAPES,
    **SEQUENCER_SHAPES,
    **{
        f"FFT {size} {n}": (signal, port, core | {"method": "fft", "frame": min(size, 256)})
        for n, (size, signal, port, core) in enumerate(FFT_SHAPES)
    },
}
del CORES["many frames"]


def extreme_samples(design, rng):
    """Square waves fill a bin most, and a row of weights is filled most by its own signs."""
    low, high = design.decimator.span
    frame, frames = design.estimator.frame, design.combiner.frames
    turns = rng.integers(0, 2 * frame + 1, (LANES, 1)) / (4 * frame) * np.arange(frame * frames)
    shares = np.cos(2 * np.pi * (turns + rng.random((LANES, 1)))) > 0
    shares = shares.astype(float)
    shares[:50], shares[50:100] = (
        rng.integers(2, size=shares[:50].shape),
        rng.random(shares[:50].shape),
    )
    shares[100:103] = [[0], [0.5], [1]]
    if design.method == "mlp":
        mlp = design.estimator
        rows = [row for one in (mlp.on_samples, mlp.probes.filters) for row in one.weights]
        signs = np.tile(np.array(rows) > 0, frames)
        shares[-2 * len(rows) :] = np.concatenate([signs, ~signs])
    return (low + np.rint(shares * (high - low)).astype(np.int64)).reshape(-1, frame)


@pytest.mark.parametrize("shape", CORES)
def test_no_input_breaks_a_claim(shape):
    signal, port, core = CORES[shape]
    design = designed(signal, input=port, core=core)[1]
    frames = extreme_samples(design, np.random.default_rng(0))
    layer = design.stream_layer
    words = np.hstack([frames, layer.sums(frames)] if layer else [frames]).reshape(LANES, -1)
    run = interpret(write_program(design), np.pad(words, ((0, 0), (design.lead_in, 0))))
    measured = {"samples": frames, **design.estimator.measure(frames)}
    words, flags = kernel_results(design.kernel(), measured, checked=True)
    assert np.array_equal(run.words[:, 0], words) and np.array_equal(run.flags[:, 0], flags)
    assert len(np.unique(flags)) > 1
