"""Other open cores, through the same Yosys and nextpnr. Their RTL is synthesised, not simulated."""

import re
from typing import Any

import numpy as np
from amaranth import ClockDomain, Module, Signal
from amaranth.back import rtlil

from ...hdl.tools import scratch_folder
from ...hdl.top.verilog import netlist_to_verilog
from ...model.errors import CheckFailed
from ...model.fixed.integers import signed_bits
from ...model.spec import AskedToneSpec
from ...model.tone.design import ToneDesign
from ...model.tone.mlp.estimator import Mlp
from ...model.tone.planner import design_tone
from ...synth.resources import Resources, count_resources

ROUTED = ("ice40up5k", "ecp5-25k")


def _on_each_device(verilog: str) -> list[Resources]:
    return [count_resources(verilog, "peer", device) for device in ROUTED]


def maia_fft(frame: int, bits: int, twiddle_bits: int) -> list[Resources]:
    from maia_hdl.fft import FFT

    m = Module()
    m.domains.sync = sync = ClockDomain()
    m.submodules.fft = fft = FFT(bits, frame.bit_length() - 1, "R22", width_twiddle=twiddle_bits)
    clock = Signal(name="aclk")
    m.d.comb += sync.clk.eq(clock)
    ports = [clock, sync.rst, fft.clken, fft.re_in, fft.im_in, fft.re_out, fft.im_out, fft.out_last]
    netlist = rtlil.convert(m, name="peer", ports=ports, emit_src=False)
    # They ask for kinds of memory that only Xilinx has.
    return _on_each_device(netlist_to_verilog(re.sub(r".*attribute \\ram_style.*\n", "", netlist)))


def alkaid_mlp(spec: AskedToneSpec, stage_depth: int) -> list[Resources]:
    """The spec's integer network, compiled by alkaid with this many adders between registers."""
    from alkaid.codegen import RTLModel

    design = design_tone(spec)[1]
    if not isinstance(design, ToneDesign) or not isinstance(design.estimator, Mlp):
        raise ValueError("alkaid compiles networks")
    logic = _traced(design.estimator, design.decimator.span, stage_depth)
    with scratch_folder() as folder:
        RTLModel(logic, folder, "peer", latency_cutoff=stage_depth, print_latency=False).write()
        sources = [path for path in sorted(folder.glob("src/**/*.v")) if "wrapper" not in path.name]
        verilog = "\n".join(path.read_text("utf-8") for path in sources)
    return _on_each_device(re.sub(r"\bclk\b", "aclk", verilog))


def _traced(mlp: Mlp, span: tuple[int, int], stage_depth: int) -> Any:
    from alkaid.trace import FVArrayInput, HWConfig, trace
    from alkaid.trace.ops import quantize

    inputs = FVArrayInput(mlp.frame, HWConfig(1, -1, stage_depth))
    values = quantize(inputs, 1, signed_bits(*span) - 1, 0)
    table_bits = (len(mlp.tanh) - 1).bit_length()
    for layer in mlp.layers:
        sums = values @ (np.array(layer.weights).T * 2.0**-layer.shift) + np.array(layer.bias)
        if layer is mlp.layers[-1]:
            values = quantize(sums, 0, mlp.result_bits - 1, 0, "SAT")
        else:
            entries = quantize(sums, 1, table_bits, 0, "SAT").apply(
                lambda v: mlp.activate(np.asarray(v, np.int64))
            )
            values = quantize(entries, 1, mlp.tanh[-1].bit_length(), 0)
    logic = trace(inputs, values)
    frames = np.random.default_rng(0).integers(span[0], span[1] + 1, (1000, mlp.frame))
    if not np.array_equal(
        logic.predict(frames.astype(float))[:, 0], mlp.estimates(frames, span).frequency
    ):
        raise CheckFailed("alkaid's network differs from the golden model")
    return logic
