import pytest
from hertzforge.hdl.top.verilog import to_verilog
from hertzforge.scripts import BadInput, CheckFailed, synth
from hertzforge.synth.devices import DEVICES
from hertzforge.synth.resources import count_resources

EVERYTHING = """
module probe(input clk, input [15:0] a, b, input [7:0] at, output reg [31:0] product,
             output reg [15:0] word, output [3:0] nibble, output reg [15:0] total);
  reg [15:0] words [0:255];
  (* ram_style = "%s" *) reg [3:0] nibbles [0:15];
  assign nibble = nibbles[b[3:0]];
  always @(posedge clk) begin
    product <= a * b;
    total <= total + (a ^ b);
    if (a[0]) words[at] <= b; else word <= words[at];
    nibbles[at[3:0]] <= a[3:0];
  end
endmodule
"""


@pytest.mark.parametrize("device", DEVICES)
def test_each_kind_of_resource_is_counted(device):
    has_lut_ram = device != "ice40up5k"
    verilog = EVERYTHING.replace("reg [15:0] words", '(* ram_style = "block" *) reg [15:0] words')
    verilog %= "distributed" if has_lut_ram else "logic"
    used = count_resources(verilog, "probe", device, dsp=True, route=False)
    assert (used.dsp, used.bram, used.lut_ram > 0) == (1, 1, has_lut_ram)
    assert used.ff >= 16 and used.lut > 0 and used.carry > 0
    assert used.tools["yosys"][0].isdigit()


@pytest.mark.parametrize(
    ("name", "luts", "brams"),
    [("paper", 120, 2), ("paper_fft", 300, 4), ("sigma_delta", 350, 3), ("mains", 400, 4)],
)
def test_the_examples_are_small(example, name, luts, brams):
    used = synth(example(name).folder)
    assert 0 < used.lut <= luts
    assert used.bram <= brams
    assert used.dsp == 0
    assert used.placed_cells > used.lut
    assert used.remarks() == []
    assert used.fmax_mhz >= (48 if name in ("paper", "sigma_delta") else 24)


def test_an_unknown_device_is_refused(example):
    with pytest.raises(BadInput, match="choose from ice40up5k"):
        synth(example("paper").folder, "virtex")


@pytest.mark.parametrize(("name", "cells", "brams"), [("paper", 1150, 2), ("paper_fft", 2300, 7)])
def test_the_pipelines_are_small_and_fast(example, name, cells, brams):
    core = example(name)
    used = count_resources(to_verilog(core.spec, core.design, "pipeline"), name, "ice40up5k")
    assert used.placed_cells <= cells and used.bram <= brams
    assert used.dsp == 0 and used.fmax_mhz >= 50


@pytest.mark.parametrize(("operand", "is_untimed"), [("a + b", True), ("a", False)])
def test_a_dsp_block_that_nextpnr_cannot_time_is_noticed(operand, is_untimed):
    verilog = (
        "module m(input aclk, input [15:0] a, b, output [31:0] y);"
        f"wire [15:0] x = {operand}; assign y = x * b; endmodule"
    )
    assert count_resources(verilog, "m", "ice40up5k", dsp=True).has_untimed_paths == is_untimed


def test_rates_follow_from_fmax_and_xilinx_has_none(example):
    core = example("paper")
    lattice, xilinx = synth(core.folder, "ecp5-25k"), synth(core.folder, "xc7a35t")
    clock_ns = 1000 / lattice.fmax_mhz
    assert lattice.latency_ns == pytest.approx(core.manifest.latency_cycles * clock_ns)
    assert 1e9 / lattice.samples_per_second == pytest.approx(
        core.manifest.cycles_per_result * clock_ns / 11
    )
    assert xilinx.lut <= 100 and core.manifest.cycles_per_sample <= 45
    assert (xilinx.fmax_mhz, xilinx.latency_ns, list(xilinx.tools)) == (None, None, ["yosys"])


@pytest.mark.parametrize(
    ("inside", "cause"),
    [
        (
            "reg [15:0] m [0:8191]; reg [15:0] r; assign y = r; "
            "always @(posedge aclk) begin m[a[13:1]] <= a; r <= m[a[15:3]]; end",
            r"32 block RAM.* of 30",
        ),
        (
            "reg [5263:0] r; always @(posedge aclk) r <= {r, a}; assign y = r[5263:5248];",
            r"\d+ ICESTORM_LC of 5280",
        ),
    ],
    ids=["by its counts", "when packed"],
)
def test_a_core_that_does_not_fit_says_what_ran_out(paper_copy, inside, cause):
    ports = "input aclk, input [15:0] a, output [15:0] y"
    (paper_copy / "paper.v").write_text(f"module paper({ports}); {inside} endmodule")
    with pytest.raises(
        CheckFailed, match=f"does not fit ice40up5k: it needs {cause}.*would help.*ecp5"
    ):
        synth(paper_copy)


def test_the_cache_answers_for_the_same_verilog_only(example, monkeypatch, tmp_path):
    verilog = f"// {tmp_path} {id(tmp_path)}\n{example('paper').verilog}"
    first = count_resources(verilog, "paper", "ice40up5k", route=False)
    monkeypatch.setattr("hertzforge.synth.devices.run_yosys", lambda *_: pytest.fail("Yosys ran"))
    assert count_resources(verilog, "paper", "ice40up5k", route=False) == first
    with pytest.raises(pytest.fail.Exception):
        count_resources(verilog + "// edited", "paper", "ice40up5k", route=False)
