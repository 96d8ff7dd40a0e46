import numpy as np
from amaranth import Const, Module, Signal, signed
from amaranth.sim import Simulator
from hertzforge.hdl.pipeline.booth import times_table
from hertzforge.hdl.pipeline.schedule import Fabric, Schedule, Timed
from hypothesis import given, settings
from hypothesis import strategies as st


@settings(max_examples=40)
@given(
    st.lists(st.integers(-200, 200), min_size=2, max_size=9),
    st.sampled_from([0, 64]),
    st.booleans(),
)
def test_a_product_is_exact_or_else_its_sum_is(factors, plus, is_summed):
    m, number, index = Module(), Signal(signed(6)), Signal(range(len(factors)))
    operands = Timed(number, (-32, 31), 0, None), Timed(index, (0, len(factors) - 1), 0, None)
    product = times_table(
        Schedule(m, Const(0), 9, Fabric()), operands[0], factors, operands[1], plus, is_summed
    )
    numbers, found = np.resize([-32, 31, 5, -1], len(factors)), []
    m.d.sync += Signal().eq(0)

    async def bench(sim):
        for clock in range(len(factors) + product.start):
            sim.set(index, clock % len(factors))
            sim.set(number, int(numbers[clock % len(factors)]))
            found.append(sim.get(product.value))
            await sim.tick()

    simulator = Simulator(m)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    errors = found[product.start :] - (numbers * factors + plus)
    assert errors.sum() == 0 and (is_summed or not errors.any())
