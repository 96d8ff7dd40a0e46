import numpy as np
import pytest
from hertzforge.hdl.sequencer import Assembler
from hertzforge.hdl.sequencer.interpreter import BrokenClaim, interpret

EXTREMES = np.array([[-2000], [0], [2000]])


def with_input():
    p = Assembler()
    cell = p.variable(-2000, 2000)
    p.take(cell)
    return p, cell


@pytest.mark.parametrize("store", [Assembler.store, Assembler.store_if_folded])
def test_a_store_that_might_overflow_is_refused(store):
    p, cell = with_input()
    with pytest.raises(OverflowError, match=r"\(-6000, 6000\).*\(-2000, 2000\)"):
        store(p.load(cell).add(cell).add(cell), cell)


def test_a_factor_that_might_not_fit_the_multiplier_is_refused():
    p, cell = with_input()
    with pytest.raises(OverflowError, match="multiplier"):
        p.multiply(cell, cell, 11)


def false_claim_on_the_value(p, cell):
    p.load(cell).add(cell).add(cell).store_known(cell)


def false_claim_behind_what_is_put_off(p, cell):
    p.load(cell).halve().complement().known_within(-1000, 1000)


def false_claim_on_a_cell(p, cell):
    p.load(0).add(cell.known_within(0, 2000))


def pointer_beyond_its_table(p, cell):
    table = p.table([1, 2, 3])
    p.load(table.via(p.load(cell).magnitude().halve(9).add(table.address).keep()))


def branch_on_a_sample(p, cell):
    p.load(cell)
    with p.unless_negative():
        p.load(0)


@pytest.mark.parametrize(
    "write",
    [
        false_claim_on_the_value,
        false_claim_behind_what_is_put_off,
        false_claim_on_a_cell,
        pointer_beyond_its_table,
        branch_on_a_sample,
    ],
)
def test_extreme_input_shows_a_fault_that_mild_input_hides(write):
    p, cell = with_input()
    write(p, cell)
    program = p.finish()
    assert interpret(program, np.array([[1], [2]])).words.shape == (2, 1, 1)
    with pytest.raises(BrokenClaim):
        interpret(program, EXTREMES)
