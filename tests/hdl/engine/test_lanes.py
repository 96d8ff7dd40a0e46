import random

from amaranth import signed
from amaranth.lib import stream
from hertzforge.hdl.engine.cut import Frames
from hertzforge.hdl.engine.lanes import LaneEngine
from hertzforge.hdl.engine.plan import plan_lanes
from hertzforge.hdl.pipeline.schedule import Fabric
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from kernels import HIGH, LOW, RESULTS, RandomKernel
from streams import stream_through


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.sampled_from([60, 100, 1000]), st.booleans())
def test_a_random_kernel_at_any_pace_with_gaps_and_stalls(seed, clocks, pauses):
    case = RandomKernel(seed)
    plan = plan_lanes(case.kernel, Frames((LOW, HIGH)), Fabric(seed % 2 > 0, 4, False), clocks)
    assume(plan)
    assert plan.timetable.interval <= clocks
    engine = LaneEngine(plan, stream.Signature(signed(9)))
    chance = random.Random(seed) if pauses else None
    for run in stream_through(engine, case.samples.ravel(), RESULTS, chance, runs=2):
        assert [given[:2] for given in run] == list(zip(case.words, case.flags, strict=True))
