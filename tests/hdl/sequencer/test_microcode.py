import random
from dataclasses import replace

import numpy as np
import pytest
from hertzforge.hdl.lib.lfsr import maximal_lfsr
from hertzforge.hdl.sequencer import Assembler, Sequencer, assemble, machine, microcode
from hertzforge.hdl.sequencer.compaction import Code, with_repeats, with_subroutines
from hertzforge.hdl.sequencer.interpreter import interpret
from hertzforge.hdl.sequencer.listing import Listing
from hertzforge.hdl.sequencer.routines import proper_fraction
from hertzforge.hdl.sequencer.steps import Mode, Op
from streams import stream_through


def repetitive_total(p):
    """Three quotients, each shifted and looked up, from a frame that comes through the inbox."""
    frame, table, total = p.variable(0, 99, 3), p.table(range(5, 13)), p.variable(0, 99)
    p.swap_banks([frame[n] for n in range(3)])
    p.load(0).store(total)
    for n in range(3):
        pointer = proper_fraction(p, frame[n], p.cell(99), 9).halve(6).add(table.address).keep()
        p.load(table.via(pointer)).add(total).store_known(total)
    return total


def repetitive(p):
    return p.load(repetitive_total(p)).finish()


@pytest.mark.parametrize(("address_bits", "code_bits"), [(5, 3), (6, 5)])
def test_loops_subroutines_and_rare_steps_change_no_result(monkeypatch, address_bits, code_bits):
    program, rng = assemble(repetitive), random.Random(0)
    code = with_subroutines(with_repeats(Code(program.steps, program.restart), 0), 0)
    encoded = microcode._encoded(code, address_bits, code_bits, microcode.BLOCK_LUTS[0])
    assert {Op.CALL, Op.REPEAT} <= {step.op for step in code.steps}
    assert len(code.steps) < len(program.steps) and bool(encoded.rare) == (code_bits == 3)
    monkeypatch.setattr(machine, "microcode_of", lambda _: encoded)
    inputs = [rng.randrange(100) for _ in range(12)]
    expected = (np.reshape(inputs, (4, 3)) * 8 // 100 + 5).sum(axis=1, keepdims=True).tolist()
    assert interpret(program, np.array([inputs])).words.tolist() == [expected]
    for run in stream_through(Sequencer(program, 8), inputs, 4, rng, runs=2):
        assert [words for words, _, _ in run] == expected


def test_at_a_fast_clock_the_op_the_pointer_and_the_gate_have_bits_of_their_own():
    def multiplying(p):
        total = repetitive_total(p)
        return p.shift_and_add(total, total, 7, 0).finish()

    program = replace(assemble(multiplying), has_fast_clock=True)
    ops, modes = np.reshape(microcode.microcode_of(program).kinds, (4, -1, 2)).transpose(2, 0, 1)
    assert len(ops[0]).bit_count() == 1 and (ops == ops[0]).all()
    assert (modes.T == [Mode.DIRECT, Mode.POINTER, Mode.GATED, Mode.GATED]).all()
    inputs = list(range(0, 96, 8))
    totals = (np.reshape(inputs, (4, 3)) * 8 // 100 + 5).sum(axis=1, keepdims=True)
    for run in stream_through(Sequencer(program, 8), inputs, 4, random.Random(0), runs=2):
        assert [words for words, _, _ in run] == (totals**2 >> 6).tolist()


def test_variables_that_never_meet_share_a_word():
    p = Assembler()
    p.take(cell := p.variable(0, 9))
    for _ in range(50):
        cell = p.load(cell).add(1).keep()
    program = p.load(cell).finish()
    assert len(program.memory) <= 3
    assert interpret(program, np.array([[4, 5]])).words.tolist() == [[[54], [55]]]


def test_the_listing_says_what_each_step_does():
    p = Assembler()
    p.take(cell := p.variable(0, 9))
    lines = Listing.of("core", p.load(cell).halve().subtract(3).flag_if_negative(2).finish()).lines
    assert [line.meaning for line in lines][:5] == [
        "M[0] = the next input",
        "wait",
        "A = M[0]",
        "A = (A >> 1) - 3",
        "if A < 0: flag OUT_OF_BAND",
    ]


@pytest.mark.parametrize("bits", range(2, 17))
def test_a_shift_register_misses_one_state(bits):
    assert sorted(maximal_lfsr(bits).states) == list(range(2**bits - 1))
