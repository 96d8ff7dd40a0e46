import random

from hertzforge.hdl.sequencer import Sequencer, assemble
from hertzforge.hdl.sequencer.backend import FrameSource, write_kernel
from hertzforge.hdl.sequencer.interpreter import interpret
from hypothesis import example, given, settings
from hypothesis import strategies as st
from kernels import HIGH, LOW, RESULTS, RandomKernel
from streams import stream_through


class Samples(FrameSource):
    def __init__(self, p, kernel):
        self.p, self.skipped = p, kernel.skipped
        array = p.variable(LOW, HIGH, kernel.frame)
        self.cells, self.stored = [array[n] for n in range(kernel.frame)], [array[kernel.skipped]]

    def take_frame(self):
        for cell in self.cells:
            self.p.take(cell)

    def samples(self):
        return ([cell] for cell in self.cells[self.skipped :])

    def measure(self):
        return {}


def program_of(case):
    def write(p):
        return write_kernel(p, case.kernel, Samples(p, case.kernel))

    return assemble(write, case.rng.random() < 0.3, may_double=case.rng.random() < 0.5)


@settings(max_examples=150)
@example(291)  # Each unrolled sample has a sign of its own.
@given(st.integers(0, 10**6))
def test_a_random_kernel_breaks_no_claim(seed):
    case = RandomKernel(seed, rolled=True)
    run = interpret(program_of(case), case.samples.reshape(1, -1))
    assert (run.words[0].tolist(), run.flags[0].tolist()) == (case.words, case.flags)


@settings(max_examples=8)
@given(st.integers(0, 10**6))
def test_a_random_kernel_on_the_machine(seed):
    case = RandomKernel(seed, rolled=True)
    machine = Sequencer(program_of(case), 9)
    for run in stream_through(machine, case.samples.ravel(), RESULTS, random.Random(seed), runs=2):
        assert [given[:2] for given in run] == list(zip(case.words, case.flags, strict=True))
