import json

import numpy as np
import pytest
import soundfile
from hertzforge.model.arrays import rms
from hertzforge.model.signals.converter import Converter
from hertzforge.scripts import BadInput, run
from support import cosines, hertzforge, recording


@pytest.fixture
def tone(tmp_path):
    path = tmp_path / "tone.wav"
    soundfile.write(path, cosines(0.2441, 200_000, snr_db=30)[0], 100, "PCM_16")
    return path


def test_real_mains_through_the_fft_follows_the_truth_on_both_engines(example):
    folder, path = example("mains_fft").folder, recording("tone/enf_whu_001.wav")
    model, rtl = (run(folder, path, engine=engine) for engine in ("model", "rtl"))
    assert np.array_equal(model.rows(), rtl.rows())
    truth = np.loadtxt(path.with_suffix(".truth.csv"), delimiter=",", skiprows=1)
    assert len(rtl) == 192801 // 256
    assert rms(rtl.frequency_hz - np.interp(rtl.time_s, truth[:, 0], truth[:, 1])) < 0.002
    assert np.mean(rtl.flags != 0) <= 0.01


@pytest.mark.parametrize("name", ["enf_whu_001", "enf_whu_070"])
def test_real_mains_through_the_network_is_good_to_a_millihertz(example, name):
    path = recording(f"tone/{name}.wav")
    track = run(example("mains").folder, path, engine="rtl")
    truth = np.loadtxt(path.with_suffix(".truth.csv"), delimiter=",", skiprows=1)
    assert rms(track.frequency_hz - np.interp(track.time_s, truth[:, 0], truth[:, 1])) < 0.001
    assert np.mean(track.flags != 0) <= 0.01


@pytest.mark.parametrize("name", ["sigma_delta", "comparator"])
def test_a_stream_core_takes_an_ordinary_recording_on_both_engines(example, tmp_path, name):
    core = example(name)
    frequency, rate = np.mean(core.spec.signal.band) + 0.4, core.spec.signal.sample_rate
    length = 6 * core.design.samples_per_result // core.spec.input.oversampling
    soundfile.write(tmp_path / "a.wav", cosines(frequency / rate, length, 0.5)[0], int(rate))
    model, rtl = (
        run(core.folder, tmp_path / "a.wav", engine=engine) for engine in ("model", "rtl")
    )
    assert np.array_equal(model.rows(), rtl.rows())
    assert rtl.frequency_hz[1:-1] == pytest.approx([frequency] * 4, abs=core.manifest.rms_error_hz)


@pytest.mark.parametrize(("format", "order"), [("bits", "big"), ("bits-lsb", "little")])
def test_a_captured_stream_reaches_the_core_bit_for_bit(example, tmp_path, format, order):
    core = example("sigma_delta")
    stream = Converter(core.spec).convert(cosines(0.2441 / 64, 600_000, 0.5)[0])
    np.packbits(stream > 0, bitorder=order).tofile(tmp_path / "capture")
    track = run(core.folder, tmp_path / "capture", format=format)
    assert np.array_equal(track.frequency_hz, core.design.results(stream).hertz(100))


def test_the_csv_is_the_same_on_stdout_in_a_file_and_from_the_verilog(example, tone, tmp_path):
    folder = example("paper").folder
    printed = hertzforge("run", folder, tone).stdout
    options = ("--engine", "rtl", "-o", tmp_path / "out.csv", "--plot", tmp_path / "out.png")
    for _ in range(2):
        assert hertzforge("run", folder, tone, *options).returncode == 0
    assert (tmp_path / "out.csv").read_text() == printed
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")
    header, *lines = printed.splitlines()
    rows = np.loadtxt(lines, delimiter=",")
    assert header == "time_s,frequency_hz,flags"
    assert rows[:, 0] == pytest.approx(0.05 + 0.11 * np.arange(200_000 // 11))
    assert rows[:, 1].mean() == pytest.approx(24.41, abs=0.05)
    as_json = json.loads(hertzforge("run", folder, tone, "--json").stdout)
    assert [row["frequency_hz"] for row in as_json] == pytest.approx(rows[:, 1])


@pytest.mark.parametrize("option", ["output", "plot"])
def test_a_users_file_is_never_replaced(example, tone, tmp_path, option):
    mine = tmp_path / "mine.png"
    mine.write_text("mine")
    with pytest.raises(BadInput, match="did not write it"):
        run(example("paper").folder, tone, **{option: mine})
    assert mine.read_text() == "mine"


def test_a_file_shorter_than_one_result_is_named(example, tmp_path):
    soundfile.write(tmp_path / "short.wav", np.zeros(10), 100)
    done = hertzforge("run", example("paper").folder, tmp_path / "short.wav")
    assert (done.returncode, done.stdout) == (2, "")
    assert "shorter than one result" in done.stderr
