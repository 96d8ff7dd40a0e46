import json
import tracemalloc

import numpy as np
import pytest
import soundfile
from hertzforge.model.errors import BadInput
from hertzforge.model.recordings import Options, core_samples, open_recording
from hertzforge.model.signals.converter import digitise
from support import DEFAULTS, cosines, make_spec, recording

SPEC = make_spec(DEFAULTS | {"sample_rate": 400, "band": [45, 55]})
COUNTS = np.rint(16000 * cosines(0.1253, 900)[0]).astype(np.int16)
VOLTS = np.round(COUNTS / 1e4, 4)
ROWS = list(zip(np.arange(900) / 400, VOLTS.tolist(), strict=True))


def read(path, **options):
    opened = open_recording(path, Options(**options))
    return opened.rate, np.concatenate(list(opened.blocks()))


def samples(path, spec=SPEC, **options):
    chosen = Options(**options)
    return np.concatenate(list(core_samples(open_recording(path, chosen), chosen, spec)))


def table(tmp_path, head, row, rows=ROWS, tail=""):
    lines = [
        row(n, t, v) if callable(row) else row.format(n=n, t=t, v=v)
        for n, (t, v) in enumerate(rows)
    ]
    path = tmp_path / "table.csv"
    path.write_text(head + "\n".join(lines) + "\n" + tail, "utf-8", newline="")
    return path


def commas(text):
    return text.replace(".", ",")


TABLES = {
    "clean": ("time,volts\n", "{t},{v}"),
    "no header": ("", "{t},{v}"),
    "titles": ("Bench log, day 2\n\nModel,MSO64\nRecord Length,900\nTIME,CH1\n", "{t},{v}"),
    "units and trailing separators": ("X,CH1,\r\nSecond,Volt,\r\n", "{t:e},{v:e},\r"),
    "byte order mark and quotes": ('\ufeff"t","v"\n', '"{t}","{v}"'),
    "tabs": ("t\tv\n", "{t}\t{v}"),
    "spaces": ("# t v\n", "  {t}   {v}"),
    "semicolons": ("Zeit;Spannung\n", lambda n, t, v: commas(f"{t};{v}")),
    "quoted decimal commas": ("t,v\n", lambda n, t, v: commas(f'"{t}"') + "," + commas(f'"{v}"')),
    "ms in the name": ("Time (ms),V\n", lambda n, t, v: f"{1e3 * t:g},{v}"),
    "ms in a unit row": ("Time,Channel A\n(ms),(V)\n\n", lambda n, t, v: f"{1e3 * t:g},{v}"),
    "rounded to whole ms": ("t_ms,v\n", lambda n, t, v: f"{1e3 * t:.0f},{v}"),
    "increment": ("X,CH1,Start,Increment,\nSequence,Volt,-1e-3,2.5e-3,\n", "{n},{v},"),
    "row numbers and times": (",time,v\n", "{n},{t},{v}"),
    "time last": ("v,time\n", "{v},{t}"),
    "epoch": ("timestamp,v\n", lambda n, t, v: f"{1.7e9 + t:.4f},{v}"),
    "time of day": ("time,v\n", lambda n, t, v: f"12:00:{t:07.4f},{v}"),
    "ISO times": ("when;v\n", lambda n, t, v: commas(f"2026-01-05T12:00:{t:07.4f}Z;{v}")),
    "interval above one column": ("Sample Interval,0.0025\nvolts\n", "{v}"),
    "rate in a comment": ("; Samplerate: 0.4 kHz\nV\n", "{v}"),
    "rate beside its name": ("Sample Rate (Hz),400\nV\n", "{v}"),
    "empty lines between": ("t,v\n", "{t},{v}\r\r"),
    "notes beside": ("", lambda n, t, v: ("Record Length,9e2" if n == 0 else ",") + f",,{t},{v},"),
}


@pytest.mark.parametrize("form", TABLES)
def test_a_table_as_it_is_really_saved_reads_as_a_clean_one(tmp_path, form):
    rate, values = read(table(tmp_path, *TABLES[form]))
    assert rate == 400
    assert np.array_equal(values, VOLTS)


@pytest.mark.parametrize(
    ("head", "row"),
    [
        ("", "{v}"),
        ("volts\n", "{v}"),
        ("", lambda n, t, v: commas(str(v))),
        ("sample,v\n", "{n},{v}"),
    ],
)
def test_a_table_without_times_needs_a_rate(tmp_path, head, row):
    path = table(tmp_path, head, row)
    assert np.array_equal(read(path)[1], VOLTS)
    with pytest.raises(BadInput, match="give --rate"):
        samples(path)


def spoilt(at, time=None, value=None):
    rows = list(ROWS)
    rows[at] = (rows[at][0] if time is None else time, rows[at][1] if value is None else value)
    return rows


@pytest.mark.parametrize(
    ("row", "rows", "cause"),
    [
        ("{t},{v}", spoilt(5, value="nan"), "line 7.*NaN"),
        ("{t},{v}", spoilt(0, value="#N/A"), "line 2.*NaN"),
        ("{t},{v}", spoilt(0, value=""), "line 2.*missing"),
        ("{t},{v}", spoilt(5, value="9.9e37"), "line 7.*overrange"),
        ("{t},{v}", spoilt(5, value="overload"), "line 7.*not a number"),
        ("{t},{v}", spoilt(5, time="restart"), "line 7.*not a number"),
        ("{t},{v}", ROWS[:300] + ROWS[301:], "line 302: a gap in time"),
        ("{t},{v}", ROWS[:300] + ROWS[700:], "line 302: a gap in time"),
        ("{t},{v}", ROWS[:300] + ROWS[299:], "line 302: a repeated time"),
        ("{t},{v}", ROWS + ROWS, "line 902: time does not advance"),
        ("{t},{v},{v}", ROWS, "2 channels: choose --channel"),
        ("{v}", spoilt(5, value=""), "line 7.*missing"),
        ("{t};{v}", [(n, "1,234" if n % 2 else 7) for n in range(9)], "thousands separator"),
        ("{t};{v}", [(n, "1.234" if n % 2 else 789) for n in range(9)], "thousands separator"),
        ("{t},{v}", spoilt(9, value="1,107"), "line 11: more numbers"),
        ("{t},{v}", [(n, "1,4776") for n in range(9)], "line 2: more cells"),
        ("{t},{v}", spoilt(0, time="0 s"), "line 2.*not a number"),
        ("{t},{v}", spoilt(0, time=""), "line 2.*missing"),
        ("{t},", ROWS, "no values beside"),
        ("words", ROWS, "no numbers"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_table_is_named_by_its_line(tmp_path, row, rows, cause):
    with pytest.raises(BadInput, match=cause):
        read(table(tmp_path, "time,v\n" if "{t}" in row else "v\n", row, rows))


def test_channels_go_by_name_or_number_and_x_can_be_one(tmp_path):
    path = table(tmp_path, "t,x,y\n", "{t},{v},0")
    assert np.array_equal(read(path, channel="X")[1], VOLTS)
    assert not read(path, channel=1)[1].any()


@pytest.mark.parametrize(
    ("name", "channel", "rate", "length", "first"),
    [
        ("keysight_MSO7034A_scope_4.csv", "2", 250e3, 500, 31.500101e-3),
        ("rigol_DS1102E-B.csv", None, 50e6, 600, 4.4),
        ("rigol_DS2072A-1.csv", "CH2", 200e3, 1400, 8e-3),
        ("tektronix_MSO64_analog.csv", None, 25e9, 5000, -0.148),
        ("gnuradio_sine_u8.wav", None, 32e3, 139256, None),
        ("waveformatextensible-24bit-192kHz-mono.wav", None, 192e3, 4, None),
        ("maia_nbiot_ci16.sigmf-meta", "q", 640e3, 140000, None),
        ("cupboard-superdec.sr400.cf32", "i", None, 1994, None),
    ],
)
def test_files_as_their_makers_wrote_them(name, channel, rate, length, first):
    found, values = read(recording(f"formats/{name}"), channel=channel)
    assert (found, len(values)) == (rate, length)
    assert first in (None, values[0])


def write_sigmf(folder, datatype, array, captures=({"core:sample_start": 0},)):
    described = {"core:datatype": datatype, "core:sample_rate": 400, "core:version": "1.2.0"}
    meta = {"global": described, "captures": captures, "annotations": []}
    (folder / "a.sigmf-meta").write_text(json.dumps(meta))
    array.tofile(folder / "a.sigmf-data")
    return folder / "a.sigmf-meta"


def test_every_binary_format_gives_the_same_samples(tmp_path):
    pairs, unsigned = (
        np.column_stack([COUNTS, 0 * COUNTS]),
        (COUNTS.astype(int) + 32768).astype("u2"),
    )
    files = {"a.wav": {}, "a.flac": {}, "b.wav": {"channel": 0}, "c.wav": {}}
    for name, values in zip(files, (COUNTS, COUNTS, pairs, COUNTS / 32768), strict=True):
        soundfile.write(tmp_path / name, values, 400, "FLOAT" if name == "c.wav" else "PCM_16")
    for name, values in (
        ("a", COUNTS.astype(">i2")),
        ("b", unsigned),
        ("c", pairs),
        ("d", pairs.T.copy()),
    ):
        np.save(tmp_path / name, values)
        files[f"{name}.npy"] = {"rate": 400, "channel": 0}
    pairs.tofile(tmp_path / "a.cs16")
    (pairs / 32768).astype("f4").tofile(tmp_path / "a.cfile")
    write_sigmf(tmp_path, "ru16_be", unsigned.astype(">u2"))
    files |= {"a.cs16": {"rate": 400, "channel": "i"}, "a.sigmf-data": {}, "a.sigmf-meta": {}}
    files["a.cfile"] = files["a.cs16"] | {"full_scale": 1}
    for name, options in files.items():
        assert np.array_equal(samples(tmp_path / name, **options), digitise(COUNTS / 32768, 12)), (
            name
        )


def test_an_rtl_sdrs_bytes_are_centred_between_two_codes(tmp_path):
    (tmp_path / "a.cu8").write_bytes(bytes([0, 9, 255, 9]))
    assert read(tmp_path / "a.cu8", channel="i")[1].tolist() == [-127.5, 127.5]
    with pytest.raises(BadInput, match=r"complex.*real"):
        read(tmp_path / "a.cu8")


@pytest.mark.parametrize("name", ["a.wav", "big.wav", "a.flac", "a.npy", "a.cs16", "a.sigmf-data"])
def test_a_file_cut_short_is_named(tmp_path, name):
    long = np.resize(COUNTS, 50_000)
    soundfile.write(tmp_path / "a.wav", long, 400)
    soundfile.write(tmp_path / "a.flac", long, 400)
    soundfile.write(tmp_path / "big.wav", long, 400, format="RF64")
    np.save(tmp_path / "a.npy", long)
    long.tofile(tmp_path / "a.cs16")
    write_sigmf(tmp_path, "ri16_le", long)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-9001])
    with pytest.raises(BadInput, match="cut short"):
        samples(tmp_path / name, rate=400, channel=0)


def test_nan_and_dropped_samples_in_binary_files_are_named(tmp_path):
    with pytest.raises(BadInput, match="sample 70000 is NaN"):
        samples(write_sigmf(tmp_path, "rf32_le", np.r_[np.ones(70_000), np.nan].astype("f4")))
    captures = [{"core:sample_start": 0}, {"core:sample_start": 500, "core:global_index": 700}]
    with pytest.raises(BadInput, match=r"gap in time.*sample 500"):
        samples(write_sigmf(tmp_path, "ri16_le", COUNTS, captures))


def test_volts_on_an_offset_are_centred_and_scaled_into_the_spec(tmp_path, caplog):
    caplog.set_level("INFO")
    np.save(tmp_path / "a.npy", 1.65 + VOLTS / 100)
    got = samples(tmp_path / "a.npy", rate=400) / 2048
    assert (got.mean(), got.max()) == pytest.approx((0, 0.5), abs=0.01)
    assert "centred on 1.65" in caplog.text


@pytest.mark.parametrize("counts", [COUNTS // 100, COUNTS // 12 + 2048], ids=["weak", "12-bit ADC"])
def test_a_recording_outside_the_spec_gets_a_hint_that_works(tmp_path, caplog, counts):
    soundfile.write(tmp_path / "a.wav", counts, 400)
    samples(tmp_path / "a.wav")
    hinted = float(caplog.messages[-1].split("--full-scale ")[1])
    caplog.clear()
    assert samples(tmp_path / "a.wav", full_scale=hinted).max() == pytest.approx(1024, rel=0.02)
    assert "--full-scale" not in caplog.text


@pytest.mark.parametrize(
    ("rate", "hertz"), [(44_100, 50.3), (130, 50.3), (1000, 197), (399, 197), (48_000, 197)]
)
def test_resampling_keeps_a_tones_level_and_time_up_to_nyquist(tmp_path, rate, hertz):
    spec = make_spec(DEFAULTS | {"sample_rate": 400, "band": [hertz - 1, hertz + 1]})
    soundfile.write(
        tmp_path / "a.wav", 0.5 * np.cos(2 * np.pi * hertz * np.arange(12 * rate) / rate), rate
    )
    got = samples(tmp_path / "a.wav", spec) / 2048
    assert len(got) == 4800
    assert got[1600:3200] == pytest.approx(
        0.5 * np.cos(2 * np.pi * hertz * np.arange(1600, 3200) / 400), abs=0.003
    )


def test_a_binary_recording_is_read_in_constant_memory(tmp_path):
    np.save(tmp_path / "a.npy", np.resize(VOLTS, 6_000_000))
    options = Options(rate=500)
    tracemalloc.start()
    length = sum(map(len, core_samples(open_recording(tmp_path / "a.npy", options), options, SPEC)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert length == 4_800_000
    assert peak < 8e6
