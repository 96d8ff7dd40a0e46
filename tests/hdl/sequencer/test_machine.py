import random
import re

import numpy as np
from amaranth.back import rtlil
from hertzforge.hdl.sequencer import Assembler, Sequencer
from hertzforge.hdl.sequencer.interpreter import interpret
from hypothesis import given, settings
from hypothesis import strategies as st
from streams import stream_through


def reversing_program():
    """Gives the total of its three inputs, then those backwards and four times as large."""
    p = Assembler()
    words, total = p.variable(-100, 100, 3), p.variable(-300, 300)
    p.load(0).store(total)
    with p.repeat(3) as counter:
        p.set_index(counter).take(words[3].indexed())
        p.load(words[3].indexed()).add(total).store_known(total)
    for place in (2, 1, 0):
        p.load(words[place]).put(2)
    return p.load(total).finish()


@settings(max_examples=15)
@given(st.lists(st.integers(-100, 100), min_size=12, max_size=12), st.integers(0, 99))
def test_a_result_has_several_words(inputs, seed):
    rows = np.reshape(inputs, (4, 3))
    expected = np.column_stack([rows.sum(axis=1), 4 * rows[:, ::-1]]).tolist()
    program = reversing_program()
    for run in stream_through(Sequencer(program, 8), inputs, 4, random.Random(seed), runs=2):
        assert [words for words, _, _ in run] == expected
    assert interpret(program, np.array([inputs])).words.tolist() == [expected]


def test_the_interpreter_counts_the_machines_clocks():
    program, inputs = reversing_program(), [1] * 9
    [[*_, (_, _, earlier), (_, _, later)]] = stream_through(Sequencer(program, 8), inputs, 3)
    assert interpret(program, np.array([inputs])).clocks == later - earlier


def test_a_program_pays_only_for_what_it_uses():
    def registers(program):
        netlist = rtlil.convert(Sequencer(program, 8))
        return set(re.findall(r"wire .*\\(sets_index|puts|word_1)\n", netlist))

    p = Assembler()
    p.take(cell := p.variable(-100, 100))
    plain = p.load(cell).finish()
    assert (plain.restart, registers(plain)) == (0, set())
    assert registers(reversing_program()) == {"sets_index", "puts", "word_1"}
