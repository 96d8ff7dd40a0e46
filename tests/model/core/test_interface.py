import numpy as np
import pytest
from hertzforge.hdl.top.ports import ports_of
from hertzforge.model.core.design import Replay
from hertzforge.model.signals.converter import sample_range
from hypothesis import given
from hypothesis import strategies as st
from shapes import SHAPES
from support import PAPER, designed


@pytest.mark.parametrize("shape", ["two frames", "decimated", "decimated packets", "ramps"])
def test_a_result_depends_on_its_window_and_on_nothing_earlier(shape):
    signal, port, core = SHAPES[shape]
    spec, design = designed(signal, input=port, core=core)
    interface, rng = design.interface, np.random.default_rng(0)
    inputs = rng.choice(sample_range(spec.input), 3 * interface.hop)
    # With no bits dropped, even the least weight of the decimator shows.
    exact = design.decimator.changed(shift=0)

    def frames(changed):
        altered = inputs.copy()
        altered[changed] = 0
        samples = exact.apply(altered)[-interface.hop // exact.ratio :][design.lead_in :]
        return samples.reshape(-1, design.estimator.frame)[:, exact.skipped :]

    assert np.array_equal(frames(np.s_[: -interface.window]), frames(np.s_[:0]))
    assert not np.array_equal(frames(-interface.window), frames(np.s_[:0]))


@given(st.lists(st.integers(0, 900), max_size=8))
def test_a_window_that_reaches_into_the_result_before_replays_in_pieces(cuts):
    signal, port, core = SHAPES["decimated"]
    design = designed(signal, input=port, core=core, output={"fields": ["flags"]})[1]
    interface = design.interface
    inputs = np.random.default_rng(0).integers(-2048, 2048, 4 * interface.hop)
    assert interface.window > interface.hop and interface.result_width == 64
    pieces = map(Replay(design).feed, np.split(inputs, sorted(4 * cut for cut in cuts)))
    words = design.results(inputs).words
    assert np.array_equal(np.concatenate([piece.words for piece in pieces]), words)
    assert np.array_equal(interface.unpacked([*map(interface.packed, words.tolist())]), words)


def test_channels_bring_an_id_to_each_stream():
    one = designed(core=PAPER)[1].interface
    several = one.changed(input=one.input.changed(channels=5))
    added = set(ports_of(several)) - set(ports_of(one))
    assert {(port.name, port.width) for port in added} == {("s_axis_tid", 3), ("m_axis_tid", 3)}
