import json
import subprocess
import sys

import pytest
import tomli_w
from hertzforge.model.spec import load_spec
from hertzforge.model.store.built import open_core
from hertzforge.scripts import BadInput, CheckFailed, bitstream, build
from hertzforge.scripts.commands.demo import SPECS
from hertzforge.scripts.judging import judge
from support import EXAMPLES, PAPER_SIGNAL, contents, hertzforge, make_spec

FFT = {"method": "fft", "frame": 16}
CONTRACT = {
    *("format", "name", "method", "sample_rate", "verilog", "input_width", "samples_per_result"),
    *("cycles_per_result", "cycles_per_sample", "latency_cycles", "settling_results"),
    "rms_error_hz",
}


def test_the_same_spec_gives_the_same_bytes_from_the_command_line(paper_copy, tmp_path):
    folder = tmp_path / "new parent" / "cœur é"
    done = hertzforge("build", EXAMPLES / "paper.toml", "-o", folder, "--json")
    assert done.returncode == 0, done.stderr
    assert "training" in done.stderr
    assert set(json.loads(done.stdout)) >= CONTRACT
    assert contents(folder) == contents(paper_copy)


def test_a_bad_spec_exits_2_with_one_line_and_leaves_nothing(tmp_path):
    (tmp_path / "bad.toml").write_text("[signal]\nsample_rate = 100\nband = [23, 60]\n")
    done = hertzforge("build", "bad.toml", "-o", "out/core", cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert "Nyquist" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["bad.toml"]


@pytest.mark.parametrize(
    ("sections", "cause"),
    [
        ({"core": {"method": "fft", "frame": 8, "interpolation": "peak"}}, "band's centre"),
        (
            {"goal": {"rms_error_hz": 1e-3, "results_per_second": 1}},
            r"bound, 0.0174 Hz.*at most 0.1[45]",
        ),
        ({"core": FFT | {"frames": 1}, "goal": {"rms_error_hz": 0.4}}, r"missed.*reached 0\.5"),
        ({"signal": {"snr_db": [-10, 30]}, "core": FFT | {"frames": 30}}, "cannot measure.*-10 dB"),
        ({"core": FFT, "goal": {"results_per_second": 10}}, r"missed.*6\.25"),
        (
            {"core": FFT | {"optimize": "area"}, "input": {"clock_hz": 200}},
            "too slow.*clocks a sample",
        ),
    ],
)
def test_a_failed_build_says_why_and_leaves_the_earlier_one(paper_copy, sections, cause):
    before = contents(paper_copy)
    with pytest.raises(CheckFailed, match=cause):
        build(make_spec(**sections), paper_copy, suggest=False)
    assert contents(paper_copy) == before


def test_a_refusal_gives_a_change_that_builds(tmp_path):
    spec = {"signal": PAPER_SIGNAL, "core": FFT, "goal": {"results_per_second": 10}}
    (tmp_path / "a.toml").write_text(tomli_w.dumps(spec))
    done = hertzforge("build", "a.toml", "-o", "core", "--json", cwd=tmp_path)
    printed = json.loads(done.stdout)
    assert done.returncode == 1 and not (tmp_path / "core").exists()
    assert printed["suggestion"] == {"goal": {"results_per_second": 6.19}}
    assert printed["error"].endswith("It builds with goal.results_per_second = 6.19")
    assert build(spec | printed["suggestion"], tmp_path / "core").manifest.samples_per_result == 16


def test_a_layout_that_fails_gives_way_to_the_next(tmp_path, monkeypatch):
    module, judged = sys.modules[build.__module__], []

    def refusing_the_first(spec, design):
        judged.append(design.summary())
        if len(judged) == 1:
            raise CheckFailed("it is fooled")
        return judge(spec, design)

    monkeypatch.setattr(module, "judge", refusing_the_first)
    core = build(make_spec(core={"method": "fft"}, goal={"results_per_second": 0.5}), tmp_path)
    assert core.manifest.summary == judged[1] != judged[0]


def test_a_rebuild_replaces_only_what_was_built(paper_copy):
    (paper_copy / "notes.txt").write_text("mine")
    build(make_spec(name="other", core=FFT), paper_copy)
    assert (paper_copy / "notes.txt").read_text() == "mine"
    assert not (paper_copy / "paper.v").exists()
    assert open_core(paper_copy).manifest.verilog == "other.v"


def test_a_rebuild_keeps_a_copy_of_an_edit_and_names_a_stale_board(paper_copy, caplog):
    bitstream(paper_copy, "arty-a7")
    (paper_copy / "paper.xdc").write_text("mine")
    (paper_copy / "paper.xdc.edited").write_text("mine, earlier")
    build(make_spec(core=FFT), paper_copy)
    kept = {name: data for name, data in contents(paper_copy).items() if "edited" in name}
    assert kept == {"paper.xdc.edited": b"mine, earlier", "paper.xdc.edited1": b"mine"}
    assert "arty-a7 holds an earlier core" in caplog.text


@pytest.mark.parametrize("name", ["core.v", "core.json", "design.json"])
def test_a_users_file_is_never_replaced(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(BadInput, match=name):
        build(make_spec(core=FFT), tmp_path)
    assert contents(tmp_path) == {name: b"{}"}


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("core.json", lambda text: text[:40], "damaged"),
        ("core.json", lambda text: "[]", "damaged"),
        ("core.json", lambda text: text.replace('"format": 3', '"format": 4'), "upgrade"),
        ("core.json", lambda text: text.replace('"paper.v",', '"../paper.v",'), "file name"),
        ("design.json", lambda text: text.replace("1", "2"), "changed after the build"),
    ],
)
def test_a_damaged_directory_is_named(paper_copy, name, change, cause):
    (paper_copy / name).write_text(change((paper_copy / name).read_text()))
    with pytest.raises(BadInput, match=cause):
        open_core(paper_copy)


def test_a_directory_checked_out_on_windows_opens_without_torch(paper_copy):
    for path in paper_copy.iterdir():
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    program = (
        "import sys, hertzforge.scripts as s; print(s.synth(sys.argv[1]).lut > 0, "
        "'torch' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, paper_copy], text=True)
    assert printed.split() == ["True", "False"]


@pytest.mark.parametrize("spec", SPECS, ids=lambda spec: spec.name)
def test_the_demo_builds_the_examples(spec):
    assert spec == load_spec(EXAMPLES / f"{spec.name}.toml")
