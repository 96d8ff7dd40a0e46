"""Initial contents must come through plain `synth_ice40` whole."""

import json
import textwrap

import numpy as np
from amaranth import Cat, Module, Signal
from amaranth.back import rtlil
from hertzforge.hdl.lib.memories import filling_shape, preset, read_only
from hertzforge.hdl.tools import run_yosys
from hypothesis import given
from hypothesis import strategies as st


@given(st.integers(1, 130), st.integers(1, 9000), st.booleans())
def test_a_shape_only_grows_and_not_by_much(width, depth, is_written):
    wider, deeper = filling_shape(width, depth, is_written)
    assert width <= wider < width + 16
    assert depth <= deeper <= 2 * depth + 8


def test_no_word_of_any_block_is_partly_undefined(tmp_path, count=40):
    rng, m, ports = np.random.default_rng(0), Module(), []
    for number in range(count):
        bits, depth = int(rng.integers(3, 30)), int(np.exp(rng.uniform(np.log(100), np.log(2500))))
        words = rng.integers(-(1 << bits - 1), 1 << bits - 1, depth)
        address, written = Signal(range(depth)), Signal(bits)
        if number % 2:
            read = read_only(m, bits, (words % (1 << bits) & ~2).tolist(), address)
        else:
            m.submodules += (memory := preset(bits, words.tolist(), {"no_rw_check": 1}))
            port, write = memory.read_port(), memory.write_port()
            m.d.comb += [port.addr.eq(address), write.addr.eq(~address), write.en.eq(address[0])]
            m.d.comb += write.data.eq(written.as_signed())
            read = port.data[:bits]
        ports += [address, written, Signal(bits)]
        m.d.comb += ports[-1].eq(Cat(read))
    (tmp_path / "top.il").write_text(rtlil.convert(m, ports=ports))
    script = "read_rtlil top.il; synth_ice40 -run :map_ffram; json -o top.json top"
    run_yosys(script, tmp_path)
    cells = json.loads((tmp_path / "top.json").read_text())["modules"]["top"]["cells"]
    blocks = {name: cell for name, cell in cells.items() if cell["type"] == "SB_RAM40_4K"}
    assert len(blocks) > count
    spoilt = {
        name
        for name, block in blocks.items()
        for row in range(16)
        for word in textwrap.wrap(block["parameters"][f"INIT_{row:X}"], 16)
        if 0 < word.count("x") < 16
    }
    assert not spoilt
