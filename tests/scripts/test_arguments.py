"""The commands as Python calls them, and the manual's example of that."""

import re

import numpy as np
import pytest
from hertzforge import scripts
from hertzforge.scripts import BadInput, build, run
from support import ROOT, cosines, hertzforge


def test_the_manuals_example_runs_and_prints_what_it_says(tmp_path, monkeypatch, capsys):
    page = (ROOT / "docs" / "python.md").read_text()
    code, printed = re.search(r"```python\n(.*?)```\s+It prints `(.*?)`", page, re.S).groups()
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert capsys.readouterr().out.strip() == printed


def test_an_array_a_file_and_standard_input_agree(example, tmp_path):
    folder, counts = example("paper").folder, (2**15 * cosines(0.24, 110)[0]).astype("<i2")
    counts.tofile(path := tmp_path / "a.s16")
    track = run(folder, counts, rate=np.float32(100))
    assert track.frequency_hz == pytest.approx(np.full(10, 24), abs=0.1)
    assert np.array_equal(run(folder, path, rate=100).rows(), track.rows())
    with path.open("rb") as file:
        done = hertzforge("run", folder, "-", "--format", "s16", "--rate", 100, stdin=file)
    assert np.loadtxt(done.stdout.splitlines()[1:], delimiter=",")[:, 1] == pytest.approx(
        track.frequency_hz
    )
    told = hertzforge("run", folder, "-", "--format", "csv", input="no numbers").stderr
    assert told.startswith("error: standard input begins with no numbers")


@pytest.mark.parametrize(
    ("given", "options", "cause"),
    [
        ([0.1, 0.2], {"rate": 100}, "file cannot be"),
        (np.zeros(99), {}, "sample rate"),
        (np.zeros(99), {"rate": "fast"}, "rate cannot be 'fast'"),
        (np.zeros(99), {"speed": 1}, "unexpected keyword"),
        (np.array(["a"]), {"rate": 100}, "a recording is numbers"),
        (np.ma.masked_less(np.arange(99), 1), {"rate": 100}, "masked"),
    ],
)
def test_what_run_cannot_take_is_bad_input(example, given, options, cause):
    with pytest.raises(BadInput, match=cause):
        run(example("paper").folder, given, **options)


@pytest.mark.parametrize(
    "name", ["build", "verify", "synth", "compare", "explore", "bitstream", "study", "demo"]
)
def test_no_command_raises_a_type_error(name, tmp_path):
    for arguments in ([3], [None, tmp_path], [object(), 2, 3, 4, 5, 6, 7]):
        with pytest.raises(BadInput):
            getattr(scripts, name)(*arguments)


def test_a_dict_is_checked_as_a_file_is(tmp_path):
    with pytest.raises(BadInput, match=r"signal\.band.*Nyquist"):
        build({"signal": {"sample_rate": np.int64(100), "band": np.array([10, 60])}}, tmp_path)


def test_a_spec_is_loaded_by_its_name_as_text():
    assert scripts.load_spec(str(ROOT / "examples" / "paper.toml")).name == "paper"
