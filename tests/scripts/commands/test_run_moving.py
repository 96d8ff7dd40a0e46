"""`run` on several channels, and on real records of tones that move."""

import numpy as np
import pytest
import soundfile
from hertzforge.scripts import BadInput, build, run
from hertzforge.scripts.bench.moving import NMR, SWING, against_a_float_fit
from support import hertzforge, recording


@pytest.fixture
def three_phases(tmp_path):
    angles = 2 * np.pi * (50.2 * np.arange(3200)[:, None] / 6400 - np.arange(3) / 3)
    soundfile.write(tmp_path / "grid.wav", np.cos(angles) * [0.5, 0.45, 0.4], 6400, "PCM_24")
    np.save(tmp_path / "volts.npy", np.cos(angles) * [325, 292.5, 260])
    return tmp_path


def test_each_of_a_files_channels_goes_to_the_cores(example, three_phases):
    folder, file = example("pmu").folder, three_phases / "grid.wav"
    track = run(folder, file)
    assert np.array_equal(track.rows(), run(folder, file, engine="rtl").rows())
    last = track.rows()[-3:]
    assert last["channel"].tolist() == [0, 1, 2] and set(last["time_s"]) == {0.48}
    assert last["amplitude"] == pytest.approx([0.5, 0.45, 0.4], rel=1e-3)
    turns = last["phase_rad"] / (2 * np.pi) - 50.2 * 0.48 + np.arange(3) / 3
    assert turns - np.rint(turns) == pytest.approx(0, abs=1e-4)
    assert run(folder, file, channel="2,2,0").amplitude[-3:] == pytest.approx(
        [0.4, 0.4, 0.5], rel=1e-3
    )
    header = hertzforge("run", folder, file).stdout.partition("\n")[0]
    assert header == "time_s,frequency_hz,flags,amplitude,phase_rad,rate_hz_per_s,channel"
    with pytest.raises(BadInput, match="the core takes 3"):
        run(folder, file, channel="0,1")


def test_channels_with_no_scale_of_their_own_share_one(example, three_phases):
    amplitudes = run(example("pmu").folder, three_phases / "volts.npy", rate=6400).amplitude[-3:]
    assert amplitudes / amplitudes[0] == pytest.approx([1, 0.9, 0.8], rel=1e-3)


def test_a_power_swing_is_followed_and_only_its_steps_are_flagged(tmp_path):
    file = recording("moving/grid_swing_1200.npy")
    found = against_a_float_fit(build(SWING.spec, tmp_path), file, SWING)
    # At these moments something is switched, and the phase jumps.
    assert found["flagged_s"] == pytest.approx([5.41, 5.72, 6.03], abs=0.06)
    assert found["results"] > 130 and found["rms_hz"] < 0.003


def test_an_nmr_line_is_read_and_its_dead_tail_is_flagged(tmp_path):
    file = recording("moving/nmr_fid_complex.csv")
    track = run(build(NMR.spec, tmp_path).folder, file, **NMR.options)
    assert track.frequency_hz[0] == pytest.approx(5.03, abs=0.1)
    assert track.flags[0] == 0 and len(track) > 6 and track.flags[1:].all()
