"""`run` on I/Q, as each kind of file holds it."""

import json
import re

import numpy as np
import pytest
import soundfile
from hertzforge.model.arrays import rms
from hertzforge.model.signals.carriers import Scene
from hertzforge.scripts import BadInput, run
from hertzforge.scripts.printing import print_core
from support import recording

RATE, OFFSET = 48_000, -0.11
SCENE = Scene(("qpsk",), (5.3, 5.3), (OFFSET, OFFSET), (15, 15))
WAVE = 0.12 * SCENE.draw(np.random.default_rng(0), 1, 8192).samples[0]
PARTS = np.column_stack([WAVE.real, WAVE.imag])


def raw(values):
    return lambda path: values.tofile(path)


def sigmf(path):
    np.rint(PARTS * 2**15).astype("<i2").tofile(path.with_suffix(".sigmf-data"))
    stated = {"core:datatype": "ci16_le", "core:sample_rate": RATE, "core:version": "1.2.0"}
    path.write_text(json.dumps({"global": stated, "captures": [], "annotations": []}))


def table(header, columns):
    return lambda path: np.savetxt(path, columns, delimiter=",", header=header, comments="")


FILES = {
    "a.cf32": (raw(PARTS.astype("<f4")), {"rate": RATE}),
    "a.cs16": (raw(np.rint(PARTS * 2**15).astype("<i2")), {"rate": RATE}),
    "a.cu8": (raw(np.rint(PARTS * 127.5 + 127.5).astype("u1")), {"rate": RATE}),
    "a.sigmf-meta": (sigmf, {}),
    "a.wav": (lambda path: soundfile.write(path, PARTS, RATE), {}),
    "four.wav": (
        lambda path: soundfile.write(path, np.tile(PARTS[:, ::-1], 2), RATE),
        {"channel": "3,2"},
    ),
    "a.npy": (lambda path: np.save(path, 900 * WAVE), {"rate": RATE}),
    "a.csv": (table("t,I,Q", np.column_stack([np.arange(8192) / RATE, PARTS])), {}),
    "swapped.csv": (table("Q,I", PARTS[:, ::-1]), {"rate": RATE}),
}


@pytest.mark.parametrize("name", FILES)
def test_every_kind_of_file_gives_the_offset_with_its_sign(example, tmp_path, name):
    write, options = FILES[name]
    write(tmp_path / name)
    track = run(example("carrier").folder, tmp_path / name, **options)
    assert track.frequency_hz / RATE == pytest.approx([OFFSET] * 8, abs=5e-5)
    assert not track.flags.any()


def test_build_also_prints_the_error_where_a_carrier_is_clear_of_noise(example, capsys):
    print_core(example("carrier"))
    rows = r"RMS error at -10 dB, Hz +([\d,]+).*unflagged at 10 dB.*their RMS error, Hz +([\d.]+)"
    drowned, clear = re.search(rows, capsys.readouterr().out, re.S).groups()
    assert float(clear) < float(drowned.replace(",", "")) / 20


def test_another_rate_is_resampled_and_both_engines_agree(example, tmp_path):
    soundfile.write(tmp_path / "a.wav", PARTS, 64_000)
    model, rtl = (
        run(example("carrier").folder, tmp_path / "a.wav", engine=e) for e in ("model", "rtl")
    )
    assert model.frequency_hz == pytest.approx([OFFSET * 64_000] * 6, abs=0.015 * RATE)
    assert np.array_equal(model.rows(), rtl.rows())


@pytest.mark.parametrize(("channels", "cause"), [(1, "real samples"), (3, "--channel 0,1")])
def test_a_file_that_is_not_plainly_iq_is_refused(example, tmp_path, channels, cause):
    soundfile.write(tmp_path / "a.wav", np.zeros((2000, channels)), RATE)
    with pytest.raises(BadInput, match=cause):
        run(example("carrier").folder, tmp_path / "a.wav")


@pytest.mark.parametrize("name", ["carrier", "carrier_resnet"])
@pytest.mark.parametrize("capture", ["bpsk_by701", "bpsk_picsat_9k6"])
def test_real_satellites_are_followed(example, name, capture):
    track = run(example(name).folder, recording(f"iq/{capture}.sigmf-meta"))
    truth = np.loadtxt(recording(f"iq/{capture}.truth.csv"), delimiter=",", skiprows=1)
    assert rms(track.frequency_hz - np.interp(track.time_s, *truth.T)) < 0.01 * RATE
    assert np.mean(track.flags != 0) < 0.1


def test_the_corrected_samples_have_no_offset_left_by_either_engine(example, tmp_path):
    scene = Scene(("qpsk",), (4, 4), (0.07, 0.07), (25, 25))
    wave = 0.12 * scene.draw(np.random.default_rng(0), 1, 3500).samples[0]
    np.rint(wave.view(np.float32) * 2**15).astype("<i2").tofile(tmp_path / "a.cs16")
    saved = []
    for engine in ("model", "rtl"):
        options = {"rate": 1e6, "engine": engine, "corrected": tmp_path / "out.cf32"}
        run(example("burst").folder, tmp_path / "a.cs16", **options)
        saved.append(np.fromfile(tmp_path / "out.cf32", np.complex64))
    expected = wave[:3072].reshape(3, -1) * np.exp(-2j * np.pi * 0.07 * np.arange(1024))
    assert np.array_equal(*saved) and rms(np.abs(saved[0] - expected.ravel())) < 0.005


def test_corrected_samples_replace_no_file_of_the_users(example, tmp_path):
    PARTS.astype("<f4").tofile(tmp_path / "a.cf32")
    (tmp_path / "mine.cf32").write_bytes(bytes(80))
    for name, core, cause in (
        ("a.cf32", "burst", "named twice"),
        ("mine.cf32", "burst", "did not write it"),
        ("b.cf32", "carrier", "corrected = true"),
    ):
        with pytest.raises(BadInput, match=cause):
            run(example(core).folder, tmp_path / "a.cf32", rate=1e6, corrected=tmp_path / name)
