import numpy as np
import pytest
from hertzforge.model.fixed.kernel import Kernel
from hertzforge.model.fixed.numpy_backend import emitted, evaluate, kernel_results
from hertzforge.model.fixed.recording import RecordedKernel
from hertzforge.model.fixed.values import Rate, weighted_sum
from hypothesis import given, settings
from hypothesis import strategies as st
from kernels import RandomKernel
from stream_kernels import RandomStream


@settings(max_examples=500)
@given(st.integers(0, 10**6))
def test_a_random_kernel_means_what_it_says_and_keeps_within_its_spans(seed):
    case = RandomKernel(seed)
    inputs = {"samples": case.samples.reshape(-1, case.kernel.frame)}
    for _ in range(2):
        words, flags = kernel_results(case.kernel, inputs, checked=True)
        assert (words.tolist(), flags.tolist()) == (case.words, case.flags)
        case.kernel.graph()


@given(st.integers(-(2**50), 2**50), st.integers(-(2**45), 2**45), st.integers(-(2**60), 2**60))
def test_a_sum_may_pass_64_bits_on_its_way(number, weight, constant):
    k = Kernel()
    total = weighted_sum(
        [(weight, k.input("x", (-(2**50), 2**50), Rate.RESULT)), (1, constant)], 44
    )
    assert evaluate(k, [total], {"x": np.array([number])})[0] == (number * weight + constant) >> 44


def test_a_false_claim_is_found():
    k = Kernel()
    claimed = (3 * k.input("x", (-2000, 2000))).known_within(-2048, 2047)
    assert evaluate(k, [claimed], {"x": np.array([600])}, checked=True)[0] == 1800
    with pytest.raises(OverflowError, match="6000"):
        evaluate(k, [claimed], {"x": np.array([2000])}, checked=True)


@given(st.integers(0, 10**6))
def test_a_random_stream(seed):
    case = RandomStream(seed)
    found = emitted(RecordedKernel.of(case.kernel).kernel(), case.inputs, checked=True)
    assert {name: each.tolist() for name, each in found.items()} == case.expected
