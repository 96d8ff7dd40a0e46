import numpy as np
import pytest
from amaranth.sim import Simulator
from hertzforge.hdl.inputs.modulator import SigmaDelta
from hertzforge.hdl.lib.cic import Decimator
from hertzforge.hdl.tone.stream_layer import StreamLayer
from hertzforge.model.blocks.cic import CicDecimator
from hertzforge.model.fixed.linear import Linear
from hertzforge.model.signals.converter import digitise
from hertzforge.model.signals.modulators import Modulator
from hypothesis import given, settings
from hypothesis import strategies as st
from support import cosines


def streamed(component, inputs, seed=0):
    """What comes out of a component, with random gaps and stalls."""
    rng, outputs = np.random.default_rng(seed), []

    async def bench(sim):
        waiting, spare, offering = list(inputs)[::-1], 200, False
        while spare := spare - (not waiting):
            offering = bool(waiting) and (offering or rng.random() < 0.8)
            sim.set(component.i.valid, offering)
            sim.set(component.i.payload, int(waiting[-1]) if waiting else 0)
            sim.set(component.o.ready, taking := bool(rng.random() < 0.4))
            sampled = sim.tick().sample(component.i.ready, component.o.valid, component.o.payload)
            *_, ready, valid, word = await sampled
            if valid and taking:
                outputs.append(word)
            if offering and ready:
                waiting.pop()
                offering = False

    simulator = Simulator(component)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    return outputs


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("ternary", [False, True])
def test_the_modulator_equals_its_model_through_overload(order, ternary):
    modulator = Modulator(order, ternary)
    noise = np.random.default_rng(0).uniform(-1, 1, 500)
    waves = [*cosines([0.004, 0.01], 500, np.array([[0.5], [3]])), noise, np.zeros(100)]
    levels = digitise(np.concatenate(waves), 16)
    assert streamed(SigmaDelta(modulator), levels) == modulator.modulate(levels).tolist()


def stream_with_stuck_stretches(rng, levels, block, blocks):
    return np.concatenate([np.ones(block), -np.ones(block), rng.choice(levels, blocks)]).astype(int)


@settings(max_examples=25)
@given(st.integers(8, 256) | st.sampled_from([8, 64, 256]), st.integers(1, 3), st.integers(0, 99))
def test_the_decimator_is_wide_enough_at_every_ratio(ratio, order, seed):
    decimator = CicDecimator(input_span=(-1, 1), oversampling=ratio, order=order)
    inputs = stream_with_stuck_stretches(np.random.default_rng(seed), [-1, 1], 3 * ratio, 2 * ratio)
    assert streamed(Decimator(decimator), inputs, seed) == decimator.apply(inputs).tolist()


@settings(max_examples=30)
@given(st.integers(8, 20), st.integers(1, 2), st.booleans(), st.integers(-1, 5), st.integers(0, 99))
def test_the_stream_layer_is_the_weights_times_the_decimated_samples(
    ratio, order, ternary, shift, seed
):
    rng = np.random.default_rng(seed)
    decimator = CicDecimator(
        input_span=(-1, 1), ternary=ternary, oversampling=ratio, order=order, on_stream=True
    )
    weights = np.vstack([rng.integers(-16, 16, (rng.integers(1, 12), 5)), np.full(5, -16)])
    weights[:, : decimator.skipped] = 0
    layer = Linear(weights=weights.tolist(), shift=shift)
    levels = [-1, 0, 1] if ternary else [-1, 1]
    inputs = stream_with_stuck_stretches(rng, levels, 5 * ratio, 10 * ratio)
    frames = decimator.apply(inputs).reshape(-1, 5)
    expected = np.hstack([frames, layer.sums(frames)]).ravel()
    assert streamed(StreamLayer(decimator, layer), inputs, seed) == expected.tolist()
