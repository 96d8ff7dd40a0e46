"""`verify --formal`, `--netlist` and `--simulator icarus`, each with a fault that it must find."""

import re

import pytest
from hertzforge.scripts import CheckFailed, build, verify
from support import hertzforge, mutate


def test_the_output_says_which_proofs_are_by_induction(example):
    done = hertzforge("verify", example("paper").folder, "--formal", "--netlist")
    assert done.returncode == 0, done.stderr
    assert re.findall(r"(\w+): (proved by induction|bounded)", done.stdout) == [
        ("rules", "proved by induction"),
        ("rules", "proved by induction"),
        ("frame", "bounded"),
    ]
    assert re.search(r"iCE40 netlist +28", done.stdout) and "reset at any moment" in done.stdout


@pytest.mark.parametrize(
    ("pattern", "replacement", "rule"),
    [
        (r"(assign s_axis_tready = .*)aresetn", r"\g<1>1'b1", "the input port"),
        (
            r"(assign m_axis_tuser = )(.*);",
            r"\1(\2) ^ (s_axis_tdata == 16'h1234);",
            "the output port",
        ),
        (r"(assign .*)(m_axis_tready)", r"\1(\2 & s_axis_tdata != 16'h1234)", "one result"),
    ],
    ids=["ready in reset", "a held result changes", "a result is given twice"],
)
def test_a_planted_fault_fails_each_proof(paper_copy, pattern, replacement, rule):
    mutate(paper_copy, pattern, replacement)
    with pytest.raises(CheckFailed, match=f"the proof of {rule}.*counterexample"):
        verify(paper_copy, formal=True)


def test_what_only_synthesis_sees_fails_on_the_netlist(paper_copy):
    broken = "\n`ifdef SYNTHESIS\n\\1 8'h80;\n`else\n\\1 \\2;\n`endif"
    mutate(paper_copy, r"(assign m_axis_tuser =) (.*);", broken)
    with pytest.raises(CheckFailed, match="on the iCE40 netlist, result 0 differs"):
        verify(paper_copy, netlist=True)


def test_icarus_runs_the_bench_and_finds_an_x(paper_copy):
    done = verify(paper_copy, simulator="icarus")
    assert len(done.scenarios) == 6 and list(done.tools) == ["icarus"]
    mutate(paper_copy, r"(reg .*accumulator) = .*;", r"\1;")
    with pytest.raises(CheckFailed, match="is X"):
        verify(paper_copy, simulator="icarus")


def test_the_proofs_keep_the_program_of_lanes(tmp_path):
    signal = {"sample_rate": 1e6, "band": [2e5, 2.4e5]}
    core = {"method": "phase", "frame": 16, "frames": 1, "dsp": True}
    built = build({"signal": signal, "input": {"clock_hz": 24e6}, "core": core}, tmp_path / "core")
    assert built.manifest.datapath == "lanes"
    assert len(verify(built.folder, formal=True).proofs) == 3
