"""Each kind of file that was once misread or refused gives its own samples, or the cause."""

import io
import json
import struct
import tarfile
import zipfile

import numpy as np
import pytest
import soundfile
from hertzforge.model.errors import BadInput
from hertzforge.model.recordings import Options, core_samples, open_recording, tables
from hypothesis import given
from hypothesis import strategies as st
from support import DEFAULTS, carrier_spec, cosines, make_spec, recording

SPEC = make_spec(DEFAULTS | {"sample_rate": 400, "band": [45, 55]})
COUNTS = np.rint(16000 * cosines(0.1253, 3000)[0]).astype("<i2")
DATA = COUNTS.tobytes()


def read(path, **options):
    return np.concatenate(list(open_recording(path, Options(**options)).blocks()))


def samples(path, spec=SPEC, **options):
    chosen = Options(is_complex=spec.signal.is_complex, **options)
    return np.concatenate(list(core_samples(open_recording(path, chosen), chosen, spec)))


def chunk(name, body, size=None):
    return name + struct.pack("<I", len(body) if size is None else size) + body


def wav(folder, body, size=None):
    form = chunk(b"fmt ", struct.pack("<HHIIHH", 1, 1, 400, 800, 2, 16))
    (folder / "a.wav").write_bytes(chunk(b"RIFF", b"WAVE" + form + body, size))
    return folder / "a.wav"


TAGS = chunk(b"LIST", b"INFO" + 300 * chunk(b"ICMT", b"a long comment.\0"))
WAVS = {
    "never closed": (chunk(b"data", DATA, 0), 36),
    "too small": (chunk(b"data", DATA, 1000), 1036),
    "streamed": (chunk(b"data", DATA, 0xFFFFFFFF), 0xFFFFFFFF),
    "tags after": (chunk(b"data", DATA) + TAGS, None),
    "cut in its tags": (chunk(b"data", DATA) + TAGS[:500], 99999),
    "an ID3 tag": (chunk(b"data", DATA) + b"TAG" + bytes(125), len(DATA) + 36),
    "an odd chunk": (chunk(b"note", b"odd") + b"\0" + chunk(b"data", DATA), None),
    "many chunks": (
        b"".join(
            chunk(b"kiwi", bytes(10)) + chunk(b"data", DATA[n : n + 512])
            for n in range(0, len(DATA), 512)
        ),
        None,
    ),
}


@pytest.mark.parametrize("kind", WAVS)
def test_a_wav_gives_all_its_samples_whatever_its_sizes_say(tmp_path, kind):
    assert np.array_equal(read(wav(tmp_path, *WAVS[kind])), COUNTS)


@given(st.integers(0, len(COUNTS) - 4))
def test_no_size_that_is_too_small_loses_samples(tmp_path_factory, count):
    path = wav(tmp_path_factory.getbasetemp(), chunk(b"data", DATA, 2 * count), 36 + 2 * count)
    assert np.array_equal(read(path), COUNTS)


@pytest.mark.parametrize("body", [TAGS + chunk(b"data", DATA), WAVS["many chunks"][0]])
def test_a_wav_that_is_cut_short_is_named(tmp_path, body):
    with pytest.raises(BadInput, match="cut short"):
        read(wav(tmp_path, body[:-100], len(body) + 28))


def test_a_flac_from_a_pipe_does_not_know_its_length(tmp_path):
    soundfile.write(path := tmp_path / "a.flac", COUNTS, 400)
    whole = bytearray(path.read_bytes())
    whole[22:42] = bytes(20)
    path.write_bytes(whole)
    assert np.array_equal(read(path), COUNTS)


def metadata(captures=({},), annotations=(), **keys):
    def core(table):
        return {f"core:{key}": value for key, value in table.items()}

    about = core({"datatype": "ri16_le", "sample_rate": 400} | keys)
    captures = [core({"sample_start": 0} | one) for one in captures]
    return json.dumps(
        {"global": about, "captures": captures, "annotations": [*map(core, annotations)]}
    )


def sigmf(folder, data=DATA, **keys):
    (folder / "a.b.sigmf-data").write_bytes(data)
    (folder / "a.b.sigmf-meta").write_text(metadata(**keys))
    return folder / "a.b.sigmf-meta"


def stamped(second):
    return [
        {"datetime": "2020-01-01T00:00:00Z"},
        {"sample_start": 1000, "datetime": f"2020-01-01T00:00:{second}Z"},
    ]


@pytest.mark.parametrize(
    "keys",
    [
        {"data": bytes(7) + DATA, "captures": [{"header_bytes": 7}]},
        {"data": DATA + bytes(3), "trailing_bytes": 3},
        {
            "data": b"abc" + DATA[:1000] + b"de" + DATA[1000:],
            "captures": [{"header_bytes": 3}, {"sample_start": 500, "header_bytes": 2}],
        },
        {
            "offset": 9000,
            "captures": [{"sample_start": 9000}],
            "annotations": [{"sample_start": 11000}],
        },
        {"offset": 9000},
        {"captures": stamped("02.5")},
        {"captures": stamped("02")},
    ],
)
def test_sigmf_with_headers_offsets_and_true_times(tmp_path, keys):
    assert np.array_equal(read(sigmf(tmp_path, **keys)), COUNTS)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"captures": stamped("02.53")}, "gap in time of 0.03 s at sample 1000"),
        ({"captures": stamped("09")}, "gap in time of 6.5 s"),
        ({"captures": [{"frequency": 1}, {"sample_start": 9, "frequency": 2}]}, "retuning"),
        ({"annotations": [{"sample_start": 2990, "sample_count": 20}]}, "cut short"),
        ({"sha512": "00"}, "damaged"),
        ({"datatype": "ci12"}, "core:datatype"),
    ],
)
def test_sigmf_that_cannot_be_read_whole_is_named(tmp_path, keys, cause):
    with pytest.raises(BadInput, match=cause):
        read(sigmf(tmp_path, **keys))


def archive(path, stems):
    files = {
        f"{s}/{s}.sigmf-{k}": v
        for s in stems
        for k, v in (("meta", metadata().encode()), ("data", DATA))
    }
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as zipped:
            for name, body in files.items():
                zipped.writestr(name, body)
        return path
    with tarfile.open(path, "w:" + path.suffix[1:].replace("sigmf", "")) as tar:
        for name, body in files.items():
            (member := tarfile.TarInfo(name)).size = len(body)
            tar.addfile(member, io.BytesIO(body))
    return path


@pytest.mark.parametrize("suffix", ["", ".gz", ".xz", ".zip"])
def test_an_archive_holds_one_recording(tmp_path, suffix):
    path = tmp_path / f"a.sigmf{suffix}"
    assert np.array_equal(read(archive(path, "a")), COUNTS)
    with pytest.raises(BadInput, match=r"2 recordings \(a, b\)"):
        read(archive(path, "ab"))
    path.write_bytes(archive(path, "a").read_bytes()[:2500])
    with pytest.raises(BadInput, match="cut short"):
        read(path)


def test_what_the_sigmf_library_writes(tmp_path):
    from sigmf import SigMFFile

    COUNTS.tofile(data := tmp_path / "a.sigmf-data")
    made = SigMFFile(
        data_file=data, global_info={"core:datatype": "ci16_le", "core:sample_rate": 8}
    )
    made.add_capture(0)
    made.archive(str(tmp_path / "b.sigmf"))
    assert np.array_equal(read(tmp_path / "b.sigmf", is_complex=True).view(float), COUNTS)


def test_raw_real_samples_and_other_programs_suffixes(tmp_path):
    wide = COUNTS.astype("<i4") << 16
    files = {
        "a.s16": COUNTS,
        "a.s16be": COUNTS.astype(">i2"),
        "a.s32": wide,
        "a.s24": wide.view("u1").reshape(-1, 4)[:, 1:],
    }
    for name, values in files.items():
        values.tofile(tmp_path / name)
        assert np.array_equal(samples(tmp_path / name, rate=400), np.rint(COUNTS / 16)), name
    for name, kind in (("a.sc16", "<i2"), ("a.complex", "<f4"), ("gqrx_1_2_fc.raw", "<f4")):
        COUNTS.astype(kind).tofile(tmp_path / name)
        assert np.array_equal(read(tmp_path / name, is_complex=True).view(float), COUNTS)


def test_comtrade_whose_rate_changes_is_made_even(tmp_path):
    times = np.cumsum([0, *[1 / 1000] * 499, *[1 / 800] * 500])
    counts = np.rint(9000 * np.cos(2 * np.pi * 50 * times)).astype(int)
    head = [
        "Südwerk,1,1999",
        "2,2A,0D",
        *(f"{n},U{n},,,V,0.5,0,0,-32767,32767,1,1,S" for n in (1, 2)),
    ]
    tail = ["50", "2", "1000,500", "800,1000", *["01/01/2020,00:00:00.000000"] * 2, "ASCII", "1"]
    (tmp_path / "A.CFG").write_text("\n".join(head + tail), "cp1252")
    rows = [f"{n + 1},{1e6 * times[n]:.0f},0,{count}" for n, count in enumerate(counts)]
    (tmp_path / "A.DAT").write_text("\n".join(rows))
    found = read(tmp_path / "A.DAT", channel="u2")
    assert found == pytest.approx(4500 * np.cos(2 * np.pi * np.arange(1124) / 20), abs=1)
    (tmp_path / "B.cfg").write_bytes((tmp_path / "A.CFG").read_bytes())
    (tmp_path / "B.dat").write_text("\n".join(rows[:700]))
    with pytest.raises(BadInput, match="cut short"):
        read(tmp_path / "B.cfg", channel=1)


def test_a_relays_own_record():
    values = read(recording("formats/comtrade_fault.cfg"), channel="UA")
    rate = open_recording(recording("formats/comtrade_fault.cfg"), Options(channel=0)).rate
    spectrum = np.abs(np.fft.rfft(values * np.hanning(len(values)), 1 << 21))
    assert spectrum.argmax() * rate / 2**21 == pytest.approx(50.016, abs=0.02)


@pytest.mark.parametrize(
    "names", ["imag,real", "Q,I", "Im(z),Re(z)", "rx_q,rx_i", "QData,IData", "quadrature,in-phase"]
)
def test_columns_are_i_and_q_by_their_names(tmp_path, names):
    (tmp_path / "a.csv").write_text(f"{names}\n1.5,2.5\n-3.5,1.5\n0.5,0.5\n")
    assert read(tmp_path / "a.csv", is_complex=True)[0] == 2.5 + 1.5j


@pytest.mark.parametrize("piece", [50, 1 << 22])
@pytest.mark.parametrize("tail", ["", "7.5,\n", ",\n\n", "Total,3\n"])
def test_a_table_in_any_pieces_and_with_any_tail(tmp_path, monkeypatch, piece, tail):
    monkeypatch.setattr(tables, "PIECE_CHARACTERS", piece)
    rows = [f"{n / 400},{count}\n" for n, count in enumerate(COUNTS)]
    (path := tmp_path / "a.csv").write_text("".join(["second,Volt\n", *rows, tail]))
    assert np.array_equal(read(path), COUNTS)
    path.write_text("".join(["second,Volt\n", *rows[:2500], "6.25,x\n", *rows[2501:], tail]))
    with pytest.raises(BadInput, match="line 2502: 'x'"):
        read(path)


def test_options_say_what_a_table_does_not(tmp_path):
    text = "1;2;3\n" * 3000 + "".join(f"{count}:0\n" for count in COUNTS)
    (path := tmp_path / "a.txt").write_text(text, "utf-16")
    with pytest.raises(BadInput, match="--encoding"):
        read(tmp_path / "a.txt", encoding="utf-32")
    assert np.array_equal(
        read(path, encoding="utf-16", separator=":", skip_rows=3000, channel=0), COUNTS
    )


@pytest.mark.parametrize("spike", [9999, -1e9])
def test_a_lone_value_does_not_set_the_scale(tmp_path, caplog, spike):
    np.save(tmp_path / "a.npy", np.where(np.arange(3000) == 99, spike, COUNTS / 16000))
    assert np.abs(samples(tmp_path / "a.npy", rate=400)[100:]).max() > 700
    assert "lone values" in caplog.text


def test_a_short_burst_in_silence_is_no_spike(tmp_path, caplog):
    np.save(
        tmp_path / "a.npy", np.r_[1e-5 * np.resize(COUNTS, 200_000), COUNTS[:40], np.zeros(999)]
    )
    samples(tmp_path / "a.npy", rate=400)
    assert "lone values" not in caplog.text


def test_a_carrier_at_zero_is_not_taken_for_an_offset(tmp_path):
    np.where(np.arange(9000) < 3000, 0.1 + 0.05j, 0).astype("c8").tofile(tmp_path / "a.cf32")
    got = samples(tmp_path / "a.cf32", carrier_spec({"dc": 0}), rate=1)
    assert got[:3000].min() > 100 and not got[3000:].any()


def test_a_tone_that_resampling_removes_gets_no_hint_of_gain(tmp_path, caplog):
    soundfile.write(
        tmp_path / "a.wav", cosines(1000 / 8000, 80_000, 0.5)[0] * np.hanning(80_000), 8000
    )
    samples(tmp_path / "a.wav")
    assert "at -6.5 dBFS, but nearly all of it lies above 200 Hz" in caplog.text
    assert "--full-scale" not in caplog.text
