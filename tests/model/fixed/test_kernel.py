import pytest
from hertzforge.model.fixed import operations as op
from hertzforge.model.fixed.kernel import Kernel


@pytest.mark.parametrize(
    ("write", "fault"),
    [
        (lambda k, x: k.give("x", k.last(x) << 25, 1), OverflowError),
        (lambda k, x: op.lookup([1, 2, 3], op.fold(x)), OverflowError),
        (lambda k, x: op.times_fraction(x, x, 8), OverflowError),
        (lambda k, x: op.proper_fraction(x, op.fold(x), 8), OverflowError),
        (lambda k, x: x.known_within(200, 300), OverflowError),
        (lambda k, x: k.give("x", x, 1), ValueError),
        (lambda k, x: x - k.total(x), ValueError),
        (lambda k, x: k.frame_before(k.frame_before(x)), ValueError),
        (lambda k, x: max(x, 0), TypeError),
    ],
)
def test_what_no_back_end_could_do_is_refused_as_it_is_written(write, fault):
    k = Kernel(frames=2)
    with pytest.raises(fault):
        write(k, k.input("x", (-100, 100)))


def test_what_nothing_needs_is_not_built():
    k = Kernel(frames=2)
    x, unused = k.input("x", (0, 100)), k.input("unused", (0, 100))
    k.flag_if(k.total(unused) > 200, 1)
    k.give("x", op.clip(k.last(x), 0, 100), 1)
    assert (k.flags, len(k.graph().order)) == ([], 2)
