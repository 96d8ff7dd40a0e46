import random

from amaranth import signed
from amaranth.lib import stream
from hertzforge.hdl.engine.cut import Frames
from hertzforge.hdl.engine.streamed import StreamedEngine, plan_streamed
from hertzforge.hdl.pipeline.schedule import Fabric
from hypothesis import example, given, settings
from hypothesis import strategies as st
from kernels import HIGH, LOW, RESULTS, RandomKernel
from streams import stream_through


@settings(max_examples=8)
@example(101)  # Its first job has nothing to give.
@given(st.integers(0, 10**6))
def test_a_random_kernel_with_gaps_and_stalls(seed):
    case, fabric = RandomKernel(seed, rolled=True), Fabric(seed % 2 > 0, is_slow=seed % 3 > 0)
    plan = plan_streamed(case.kernel, Frames((LOW, HIGH)), fabric, has_fast_clock=False)
    engine = StreamedEngine(plan, stream.Signature(signed(9)))
    for run in stream_through(engine, case.samples.ravel(), RESULTS, random.Random(seed), runs=2):
        assert [given[:2] for given in run] == list(zip(case.words, case.flags, strict=True))
