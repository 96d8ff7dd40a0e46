import pytest
from hertzforge.scripts import BadInput, synth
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
    used = count_resources(verilog, "probe", device, dsp=True)
    assert (used.dsp, used.bram, used.lut_ram > 0) == (1, 1, has_lut_ram)
    assert used.ff >= 16 and used.lut > 0 and used.carry > 0
    assert used.tools["yosys"][0].isdigit()


@pytest.mark.parametrize(
    ("name", "luts", "brams"),
    [("paper", 200, 4), ("paper_fft", 900, 8), ("sigma_delta", 350, 6), ("mains", 500, 8)],
)
def test_the_examples_are_small(example, name, luts, brams):
    used = synth(example(name).folder)
    assert 0 < used.lut <= luts
    assert used.bram <= brams
    assert used.dsp == 0


def test_an_unknown_device_is_refused(example):
    with pytest.raises(BadInput, match="choose from ice40up5k"):
        synth(example("paper").folder, "virtex")
