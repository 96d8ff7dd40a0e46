"""Programs on the real hardware, in Amaranth's simulator, against Python's own integers."""

import numpy as np
from hertzforge.hdl.sequencer import Assembler, Sequencer, routines
from hertzforge.hdl.sequencer.interpreter import interpret
from hertzforge.model.fixed.cordic import Cordic
from hertzforge.model.fixed.integers import proper_fraction
from hypothesis import given, settings
from hypothesis import strategies as st
from streams import stream_through

SAMPLE = st.sampled_from([-2048, 2047, 0, -1]) | st.integers(-2048, 2047)


def execute(write, inputs, low=-2048):
    """The value that the program leaves, given a cell for each input."""
    p = Assembler()
    cells = [p.variable(low, 2047) for _ in inputs]
    for cell in cells:
        p.take(cell)
    write(p, *cells)
    program = p.finish()
    [[(words, _, _)]] = stream_through(Sequencer(program, 12), inputs, 1)
    assert interpret(program, np.array([inputs])).words.tolist() == [[words]]
    return words[0]


@given(
    st.lists(st.tuples(st.integers(-600, 600), SAMPLE), min_size=1, max_size=6), st.integers(-3, 12)
)
def test_a_weighted_sum_is_exact(terms, shift):
    weights, values = zip(*terms, strict=True)
    got = execute(
        lambda p, *cells: routines.weighted_sum(p, zip(weights, cells, strict=True), shift), values
    )
    assert got == (sum(w * v for w, v in terms) << 3) >> (shift + 3)


OPERATIONS = {
    "add": (lambda p, cell: p.add(cell), lambda a, b: a + b),
    "subtract": (lambda p, cell: p.subtract(cell), lambda a, b: a - b),
    "constant": (lambda p, _: p.subtract(77), lambda a, _: a - 77),
    "halve": (lambda p, _: p.halve(), lambda a, _: a >> 1),
    "complement": (lambda p, _: p.complement(), lambda a, _: ~a),
    "magnitude": (lambda p, _: p.magnitude(), lambda a, _: max(a, ~a)),
    "rectify": (lambda p, _: p.rectify(), lambda a, _: max(a, 0)),
    "double": (lambda p, _: p.add(p.keep()), lambda a, _: 2 * a),
    "at most": (lambda p, cell: routines.at_most(p, cell), min),
    "at least": (lambda p, _: routines.at_least(p, -9), lambda a, _: max(a, -9)),
    "shrink": (lambda p, _: p.fold().halve().unfold(), lambda a, _: a >> 1),
}


@settings(max_examples=200)
@given(st.lists(st.sampled_from(sorted(OPERATIONS)), max_size=8), SAMPLE, SAMPLE)
def test_operations_compose_in_any_order_without_overflow(names, start, operand):
    def write(p, first, second):
        p.load(first)
        for name in names:
            OPERATIONS[name][0](p, second)

    expected = start
    for name in names:
        expected = OPERATIONS[name][1](expected, operand)
    assert execute(write, [start, operand]) == expected


@given(SAMPLE, st.integers(0, 1023))
def test_multiplication_rounds_to_the_nearest(value, factor):
    assert (
        execute(lambda p, a, b: p.multiply(a, b.known_within(0, 1023), 10), [value, factor])
        == (value * factor + 512) >> 10
    )


@settings(max_examples=30)
@given(st.integers(0, 2047), st.integers(0, 2047))
def test_division_equals_the_model(numerator, denominator):
    got = execute(
        lambda p, a, b: routines.proper_fraction(p, a, b, 7), [numerator, denominator], low=0
    )
    assert got == proper_fraction(np.array(numerator), np.array(denominator), 7)


@settings(max_examples=40)
@given(
    SAMPLE, SAMPLE, st.integers(3, 10), st.sampled_from(["length", "length with phase", "phase"])
)
def test_cordic_equals_the_model(real, imag, steps, wanted):
    cordic = Cordic(steps=steps) if wanted == "length" else Cordic.with_phase(steps)
    index = wanted == "phase"
    got = execute(
        lambda p, a, b: p.load(routines.polar(p, cordic, a, b, 2897)[index]), [real, imag]
    )
    assert got == cordic.polar(np.array(real), np.array(imag))[index]
