"""Every file that `build` writes, used as its users would."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from amaranth.sim import Simulator
from c_model import check_c_model
from hertzforge.hdl.component import BuiltComponent
from hertzforge.model.store.built import open_core
from hertzforge.scripts import build, synth
from hertzforge.verif.testbench import vectors_of
from hertzforge.verif.verilator import find_verilator
from shapes import CARRIER_SHAPES, FFT
from support import carrier_spec, make_spec

EXAMPLES = ["paper", "paper_fft", "sigma_delta", "comparator", "carrier_autocorr"]


def tool(folder, *command, **options):
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, **options)


def under_icarus(core, folder):
    sources = [core.folder / f"{core.spec.name}{ending}" for ending in ("_tb.v", ".v")]
    compiled = tool(folder, "iverilog", "-g2005", "-o", "bench", *sources)
    assert compiled.returncode == 0, compiled.stderr
    return tool(folder, "vvp", "-n", "bench")


def check_bundle(core, folder):
    simulated = under_icarus(core, folder)
    assert (simulated.returncode, simulated.stdout.split()[-1]) == (0, "PASS"), simulated.stdout
    assert "flags 0\n" in simulated.stdout
    lint = tool(
        core.folder, find_verilator().program, "--lint-only", "-Wall", core.manifest.verilog
    )
    assert lint.returncode == 0, lint.stderr
    for path in core.folder.glob("*_model.?"):
        (folder / path.name).write_bytes(path.read_bytes())
    check_c_model(core.spec, core.design, folder, 14, written=True)


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_examples_testbench_lint_and_c_model_pass(example, tmp_path, name):
    check_bundle(example(name), tmp_path)


@pytest.mark.parametrize(
    "spec",
    [
        make_spec(name="signal", input={"packets": True}, core=FFT | {"optimize": "speed"}),
        carrier_spec(
            CARRIER_SHAPES["a network on packets"]["signal"], core={"method": "resnet", "frame": 64}
        ),
        make_spec(input={"clock_hz": 4000}, core=FFT | {"frames": 8, "dsp": False}),
    ],
    ids=["a pipeline on packets, named as a C header is", "a network", "lanes"],
)
def test_so_do_those_of_the_other_datapaths(tmp_path, spec):
    check_bundle(build(spec, tmp_path / "core"), tmp_path)


@pytest.mark.parametrize(
    ("pattern", "replacement", "told"),
    [
        (r"(assign m_axis_tuser = )(.*);", r"\1(\2) ^ 8'h02;", "should be"),
        (r"(reg .*accumulator) = .*;", r"\1;", "is X"),
        (r"assign m_axis_tvalid = .*;", "assign m_axis_tvalid = 0;", "never came"),
    ],
)
def test_the_testbench_can_fail(paper_copy, tmp_path, pattern, replacement, told):
    path = paper_copy / "paper.v"
    path.write_text(re.sub(pattern, replacement, path.read_text()))
    simulated = under_icarus(open_core(paper_copy), tmp_path)
    assert simulated.returncode and told in simulated.stdout and "PASS" not in simulated.stdout


@pytest.mark.parametrize("name", ["paper", "comparator"])
def test_the_instance_template_joins_every_port(example, tmp_path, name):
    core = example(name)
    template = (core.folder / f"{name}.veo").read_text()
    wires = re.findall(r"\((\w+)\),? +// \w+ +(\[\d+:0\])?", template)
    declared = "".join(f"wire {bits} {wire};\n" for wire, bits in wires)
    (tmp_path / "top.v").write_text(f"module top;\n{declared}{template}endmodule\n")
    lint = tool(
        tmp_path, find_verilator().program, "--lint-only", "top.v", core.folder / f"{name}.v"
    )
    assert lint.returncode == 0, lint.stderr


def test_fusesoc_lints_and_simulates_it(paper_copy, tmp_path):
    own_tools = filter(None, [find_verilator().own_tools])
    path = os.pathsep.join(
        [str(Path(sys.executable).parent), *os.get_exec_path(), *map(str, own_tools)]
    )
    env = os.environ | {"PATH": path, "XDG_CACHE_HOME": str(tmp_path), "MAKEFLAGS": ""}
    for target, told in (("lint", "Verilator"), ("sim", "PASS")):
        command = ["--cores-root", paper_copy, "run", "--target", target, "hertzforge:cores:paper"]
        done = tool(tmp_path, "fusesoc", *command, env=env)
        assert done.returncode == 0 and told in done.stdout + done.stderr, done.stdout + done.stderr


@pytest.mark.parametrize(("name", "buses"), [("paper", "s_axis:m_axis"), ("comparator", "m_axis")])
def test_vivado_is_told_the_buses_and_the_clock(example, name, buses):
    core = example(name)
    marked = re.findall(r'axis:1\.0 (\w+) (\w+)" \*\)\s+\w+put (?:\S+ )?(\w+);', core.verilog)
    assert {port for *_, port in marked} == set(re.findall(r"put .*?(\w_axis_\w+);", core.verilog))
    assert all(port == f"{bus}_{signal.lower()}" for bus, signal, port in marked)
    assert f'"ASSOCIATED_BUSIF {buses}, ASSOCIATED_RESET aresetn"' in core.verilog
    for kind in ("xdc", "sdc"):
        lines = (core.folder / f"{name}.{kind}").read_text().splitlines()
        assert [line for line in lines if not line.startswith("#")] == [
            "create_clock -name aclk -period 83.333 [get_ports aclk]",
            *["set_false_path -from [get_ports sense]"] * (name == "comparator"),
        ]


def test_the_datasheet_gains_resources_and_an_edited_one_is_left_alone(paper_copy):
    sheet, stated = paper_copy / "datasheet.html", open_core(paper_copy).manifest
    assert "Not yet synthesised" in sheet.read_text()
    assert [point.snr_db for point in stated.error_against_snr] == [10, 15, 20, 25, 30]
    used = synth(paper_copy)
    for figure in (f"{used.lut} LUT4", f"{used.fmax_mhz:.1f}", f"{stated.rms_error_hz:.3g} Hz"):
        assert figure in sheet.read_text()
    assert open_core(paper_copy).manifest.resources["ice40up5k"].lut == used.lut
    sheet.write_text("mine")
    synth(paper_copy, "xc7a35t")
    assert sheet.read_text() == "mine"


def test_an_amaranth_design_can_simulate_a_built_core(example):
    core = example("paper")
    dut, vectors, given = (
        BuiltComponent(core.folder),
        vectors_of(core.spec, core.design, core.manifest),
        [],
    )

    async def bench(ctx):
        ctx.set(dut.o.ready, 1)
        for frame in vectors.stored[:33].reshape(3, 11).tolist():
            for word in frame:
                ctx.set(dut.i.payload, word)
                ctx.set(dut.i.valid, 1)
                await ctx.tick().until(dut.i.ready)
            ctx.set(dut.i.valid, 0)
            [result] = await ctx.tick().sample(dut.o.payload).until(dut.o.valid)
            given.append((result.word, result.flags))

    simulator = Simulator(dut)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    assert given == list(zip(vectors.expected.words[:, 0], vectors.expected.flags, strict=True))[:3]
