from hertzforge.model.fixed.kernel import sample_inputs
from hertzforge.model.fixed.numpy_backend import kernel_results
from hertzforge.model.fixed.recording import RecordedKernel
from hypothesis import given
from hypothesis import strategies as st
from kernels import RandomKernel


@given(st.integers(0, 10**6), st.booleans())
def test_a_kernel_means_the_same_after_a_trip_through_json(seed, rolled):
    case = RandomKernel(seed, rolled=rolled)
    text = RecordedKernel.of(case.kernel).model_dump_json()
    kernel = RecordedKernel.model_validate_json(text).kernel()
    inputs = sample_inputs(case.samples.reshape(-1, kernel.frame))
    words, flags = kernel_results(kernel, inputs)
    assert (words.tolist(), flags.tolist()) == (case.words, case.flags)
