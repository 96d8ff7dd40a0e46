import random

from amaranth import signed
from hertzforge.hdl.lib.queues import Latch
from hertzforge.hdl.pipeline.framing import WordFraming
from hertzforge.hdl.pipeline.machine import Pipeline
from hertzforge.hdl.pipeline.schedule import Fabric
from hypothesis import given, settings
from hypothesis import strategies as st
from kernels import HIGH, LOW, RESULTS, RandomKernel
from streams import stream_through


@settings(max_examples=100)
@given(st.integers(0, 10**6), st.booleans())
def test_a_random_kernel_at_full_rate_or_with_gaps_and_stalls(seed, pauses):
    case = RandomKernel(seed)
    k, chance = case.kernel, random.Random(seed) if pauses else None
    framing = WordFraming((LOW, HIGH), k.frame, k.frames, interval=k.frame)
    pipeline = Pipeline(
        Latch(signed(9)), framing, lambda _: {}, k, Fabric(bool(seed % 2), is_ice40=seed % 3 > 0)
    )
    for run in stream_through(pipeline, case.samples.ravel(), RESULTS, chance, runs=2):
        assert [given[:2] for given in run] == list(zip(case.words, case.flags, strict=True))
