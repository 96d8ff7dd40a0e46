"""Every pace of a design, with all that it ships with, against the golden model."""

import pytest
from hertzforge.hdl.top.datapaths import datapaths_of
from hertzforge.model.plan.cost import Size
from hertzforge.verif.equality import check_in_volume
from hertzforge.verif.timing import measure_timing
from shapes import FFT_SHAPES, HARMONIC_FIT, IQ, MOVING_SHAPES, PHASE, SHAPES
from support import designed, simulated

SERIAL, IN_PLACE = Size.STREAMED, Size.STREAMED_SEARCH
ONE_LANE, LANES, PARALLEL = Size.ONE_LANE, Size.LANES, Size.PARALLEL


def sections(signal, port, core):
    return {"signal": signal, "input": port, "core": core}


def fft(number):
    size, signal, port, core = FFT_SHAPES[number]
    return sections(signal, port, core | {"method": "fft", "frame": size})


# For each design: clocks for each transfer, and the hardware that those must bring.
CASES = {
    "a fit": (sections(*SHAPES["phase from a short search"]), {300: SERIAL, 3: PARALLEL}),
    "the shortest FFT": (fft(1), {800: SERIAL, 100: ONE_LANE}),
    "bins up to Nyquist": (fft(4), {200: IN_PLACE}),
    "harmonics": (sections(*HARMONIC_FIT), {2000: SERIAL}),
    "a network on a stream": (sections(*SHAPES["ramps"]), {24: SERIAL, 2: PARALLEL}),
    "decimated packets": (sections(*SHAPES["decimated packets"]), {100: SERIAL, 6: LANES}),
    "ring-downs": (MOVING_SHAPES["ring-downs"], {100: SERIAL, 24: ONE_LANE}),
    "a sweep": (MOVING_SHAPES["a sweep that swells"], {24: LANES}),
    "I/Q through zero": (
        sections(IQ | {"band": [-45, 45], "dc": 0.02}, {}, PHASE | {"frame": 64}),
        {340: SERIAL, 6: LANES},
    ),
    "channels and overlap": (MOVING_SHAPES["channels that share their frames"], {100: ONE_LANE}),
    "packets on channels": (MOVING_SHAPES["packets on three mirrored channels"], {24: SERIAL}),
    "synchrophasors": (MOVING_SHAPES["class P"], {400: ONE_LANE}),
}


@pytest.mark.parametrize(
    ("case", "clocks"), [(name, clocks) for name, (_, paces) in CASES.items() for clocks in paces]
)
def test_each_pace_equals_the_model_and_keeps_up(case, clocks):
    (spec, design), size = designed(**CASES[case][0]), CASES[case][1][clocks]
    spec = spec.with_input(clock_hz=clocks * spec.transfer_rate).with_core(dsp=size != SERIAL)
    datapaths = datapaths_of(spec, design)
    assert datapaths.size() == size
    datapath = "streamed loop" if size <= IN_PLACE else "lanes"
    with simulated(spec, design, datapath) as harness:
        trace = check_in_volume(harness, design, 42)
        timing = measure_timing(harness, design, datapaths.slack(datapath))
    assert len(set(trace.results.words[:, 0])) > 5
    assert timing.cycles_per_sample <= clocks
