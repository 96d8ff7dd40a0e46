"""Instruments: their whole top levels simulated, and their UARTs decoded."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from amaranth.sim import Simulator
from hertzforge.hdl.instrument.printer import Number, Printer
from hertzforge.scripts import BadInput, CheckFailed, bitstream, build
from hertzforge.scripts.commands import bitstream as flow
from hertzforge.verif.verilator import find_verilator
from hypothesis import given, settings
from hypothesis import strategies as st
from shapes import FFT
from support import hertzforge, make_spec

HERE = Path(__file__).parent
CLOCKS = {"icebreaker": "clk12", "ulx3s": "clk25", "arty-a7": "clk100"}
MARKS = {"icebreaker": b"\x7e\xaa\x99\x7e", "ulx3s": b"LFE5U-12F"}


def decoded(edges, bit_clocks):
    """As a receiver at exactly 115,200 baud would."""
    clocks, levels = np.array(edges.split(), int).reshape(-1, 2).T
    text, free = "", 0
    for start in clocks[levels == 0]:
        if start >= free:
            middles = start + (np.arange(10) + 0.5) * bit_clocks
            bits, free = levels[np.searchsorted(clocks, middles, "right") - 1], middles[-1]
            text += chr(bits[1:9] @ 2 ** np.arange(8)) if bits[9] > bits[0] else "?"
    return text


def printed(*arguments):
    """The hertz and flags of each line."""
    found = [re.fullmatch(r"(\d+\.\d+) Hz, flags (\d+)", line) for line in lines_of(*arguments)]
    return [(float(line[1]), int(line[2])) for line in found]


def lines_of(folder, made, scratch, lines=3, hertz=0, amplitude=0, rc_seconds=0):
    cells = (HERE / "vendor_cells.v").read_text()
    verilog = cells + "".join(path.read_text() for path in (folder / made.board).glob("*.v"))
    defines = [f"CLOCK={CLOCKS[made.board]}_0___05Fio", *["WIRED"] * bool(made.wiring)]
    defines += ["RESET=rst_0___05Fio"] * (made.board == "arty-a7")
    defines += ["BOTH_WAYS"] * (made.board == "icebreaker")
    arguments = [
        "--pins-inout-enables",
        "board.cpp",
        *(part for name in defines for part in ("-CFLAGS", f"-D{name}")),
    ]
    shutil.copy(HERE / "board.cpp", scratch)
    simulator = find_verilator().compile(scratch, verilog, Path(made.file).stem, arguments)
    clocks = round((lines / made.lines_per_second + 0.004) * made.clock_hz)
    numbers = clocks, hertz / made.clock_hz, amplitude, rc_seconds * made.clock_hz
    edges = subprocess.check_output([simulator, *map(str, numbers)], text=True)
    whole = decoded(edges, made.clock_hz / 115_200).split("\r\n")[:-1]
    assert len(whole) >= lines
    return whole


@pytest.fixture
def unrouted(monkeypatch):
    monkeypatch.setattr(flow, "bitstream_of", lambda _, __, top, ___: (f"{top}.bin", b"", 0.0))


@pytest.fixture
def copy_of(example, tmp_path):
    return lambda name: shutil.copytree(example(name).folder, tmp_path / "cœur é")


@pytest.mark.parametrize("board", MARKS)
def test_a_lattice_bitstream_meets_timing_and_prints_its_test_tone(copy_of, tmp_path, board):
    folder = copy_of("paper")
    made = bitstream(folder, board)
    assert MARKS[board] in (folder / board / made.file).read_bytes()[:200]
    assert made.fmax_mhz > made.clock_hz / 1e6
    if board == "ulx3s":
        assert re.search(
            r'wifi_gpio0\S* SITE "L2"', (folder / board / "paper_board.lpf").read_text()
        )
    assert printed(folder, made, tmp_path, 1) == [(pytest.approx(made.test_tone_hz, abs=0.1), 0)]


def test_the_arty_gets_a_project_and_hertz_at_the_crystals_own_rate(tmp_path):
    signal = {"sample_rate": 590_000, "band": [130_000, 150_000], "snr_db": [30, 50]}
    port = {"packets": True, "encoding": "offset", "bits": 20}
    core = build(make_spec(signal, input=port, core=FFT | {"frames": 8}), tmp_path / "core")
    made = bitstream(core.folder, "arty-a7")
    assert made.sample_rate == 100e6 / 169
    script = (core.folder / "arty-a7" / made.file).read_text()
    for name in re.findall(r'(?:add_files|read_xdc) "?([\w.]+)', script):
        assert name in made.files
    assert "xc7a35ticsg324-1L" in script
    # The nominal rate would read 420 Hz low.
    found = printed(core.folder, made, tmp_path)[:3]
    assert found == [(pytest.approx(made.test_tone_hz, abs=20), 0)] * 3


@pytest.mark.parametrize(("board", "source"), [("ulx3s", None), ("icebreaker", "test-tone")])
def test_a_comparator_loop_closes_on_either_crystal(unrouted, copy_of, tmp_path, board, source):
    folder = copy_of("comparator")
    made, parts = bitstream(folder, board, source), (folder / "core.json").read_text()
    ohms, farads = (float(re.search(rf'_{u}": ([^,]+)', parts)[1]) for u in ("ohms", "farads"))
    settling, *settled = printed(folder, made, tmp_path, 3, 2111.1, 0.3, ohms * farads)
    assert settling[1] & 8
    assert settled[:2] == [(pytest.approx(made.test_tone_hz or 2111.1, abs=1), 0)] * 2


@pytest.mark.parametrize(("form", "source"), [("bitstream", None), ("ternary", "test-tone")])
def test_a_stream_core_hears_a_microphone_or_the_test_tone(unrouted, tmp_path, form, source):
    signal = {"sample_rate": 48_000, "band": [9000, 13_000], "level_dbfs": [-20, -6]}
    spec = make_spec(signal, input={"format": form}, core=FFT | {"frames": 8})
    made = bitstream(build(spec, tmp_path / "core").folder, "icebreaker", source)
    assert (made.source, made.sample_rate) == (source or "pdm", 46_875)
    *_, last = printed(tmp_path / "core", made, tmp_path, 3, 10_500, 0.3)
    assert last == (pytest.approx(made.test_tone_hz or 10_500, abs=15), 0)


def test_the_uart_prints_a_negative_tone_with_its_fields_on_each_channel(unrouted, tmp_path):
    signal = {"complex": True, "sample_rate": 4000, "band": [-900, -100], "snr_db": [20, 40]}
    fields = {"fields": ["amplitude", "flags", "rate_hz_per_s"]}
    spec = make_spec(
        signal, input={"channels": 3}, output=fields, core={"method": "phase", "frame": 32}
    )
    made = bitstream(build(spec, tmp_path / "core").folder, "ulx3s")
    for channel, line in enumerate(lines_of(tmp_path / "core", made, tmp_path, 4)):
        found = re.fullmatch(
            rf"(\S+) Hz, flags 0, amplitude (\S+), rate_hz_per_s (\S+), channel {channel % 3}", line
        )
        assert (
            float(found[1]) == pytest.approx(made.test_tone_hz, abs=0.5) and made.test_tone_hz < 0
        )
        assert float(found[2]) == pytest.approx(10 ** (-3 / 20), rel=0.005)
        assert abs(float(found[3])) < 300


@settings(max_examples=15)
@given(
    st.integers(1 - 2**31, 2**31 - 1),
    st.integers(0, 31),
    st.sampled_from([0.37, 400, 46_875, 12e6]),
)
def test_the_printer_agrees_with_python(word, flags, rate):
    numbers = [Number("", rate / 2**32, 31, 3, " Hz"), Number(", flags ", 1, 8, 0)]
    printer, text = Printer(numbers), bytearray()

    async def bench(ctx):
        ctx.set(printer.i.payload, [word, flags])
        ctx.set(printer.i.valid, 1)
        ctx.set(printer.o.ready, 1)
        while not text.endswith(b"\n"):
            text.extend(await ctx.tick().sample(printer.o.payload).until(printer.o.valid))

    simulator = Simulator(printer)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    near = {
        "-" * (word < 0) + f"{abs(abs(word) * rate / 2**32 + slip):.3f}" for slip in (-5e-6, 5e-6)
    }
    assert text.decode() in {f"{hertz} Hz, flags {flags}\r\n" for hertz in near}


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("paper", ["--board", "de10"], "choose from icebreaker"),
        ("paper", ["--board", "ulx3s", "--source", "pdm"], "choose from test-tone"),
        ("carrier_autocorr", ["--board", "ulx3s"], "only tone cores"),
    ],
)
def test_what_cannot_be_wired_is_refused(example, name, arguments, cause):
    done = hertzforge("bitstream", example(name).folder, *arguments)
    assert done.returncode == 2 and cause in done.stderr


def test_a_crystal_that_misses_the_band_or_the_clocks_shape_is_refused(tmp_path):
    signal = {"sample_rate": 57_000, "band": [13_000, 13_300], "level_dbfs": -6}
    build(make_spec(signal, input={"format": "bitstream"}, core=FFT | {"frames": 8}), tmp_path)
    with pytest.raises(CheckFailed, match=r"gives 55803.57\d* samples a second"):
        bitstream(tmp_path, "ulx3s")
    with pytest.raises(CheckFailed, match="cannot clock --source pdm"):
        bitstream(tmp_path, "icebreaker")


def test_a_second_run_replaces_only_its_own_files(paper_copy):
    bitstream(paper_copy, "arty-a7")
    (paper_copy / "arty-a7" / "vivado.log").write_text("mine")
    bitstream(paper_copy, "arty-a7")
    assert (paper_copy / "arty-a7" / "vivado.log").read_text() == "mine"
    (paper_copy / "arty-a7" / "board.json").unlink()
    with pytest.raises(BadInput, match="did not write it"):
        bitstream(paper_copy, "arty-a7")
