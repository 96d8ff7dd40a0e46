"""What a reviewer is given: the listing, the header, the diagram and the warnings."""

import re

import pytest
from hertzforge.model.store.built import open_core


@pytest.mark.parametrize("name", ["paper", "mains", "paper_fft"])
def test_the_listings_clocks_are_near_those_measured(example, name):
    core = example(name)
    listing = (core.folder / f"{name}_program.txt").read_text()
    stages = listing.partition("clocks\n")[2].partition("\n\n")[0].splitlines()
    total = sum(int(line.split()[-1]) for line in stages)
    assert len(stages) > 5 and total == pytest.approx(core.manifest.cycles_per_result, rel=0.15)


def test_the_header_has_the_ports_scales_flags_timing_and_spec(example):
    core = example("paper")
    header = core.verilog.partition("module ")[0]
    assert float(re.search(r"\[31:0\] +frequency_hz +(\S+)", header)[1]) == pytest.approx(
        100 / 2**32
    )
    assert re.search(rf"{core.manifest.latency_cycles}  clocks from that input", header)
    assert all(
        text in header
        for text in ("s_axis_tdata", "bit 2  the input is clipped", "band=[23.0,25.0]")
    )


def test_the_datasheet_has_the_diagram_and_the_builds_warnings(paper_copy):
    stated, page = open_core(paper_copy).manifest, (paper_copy / "datasheet.html").read_text()
    assert [block.inputs for block in stated.blocks[1:3]] == [{"input": 12}, {"decimator": 7}]
    assert all(f">{block.name}</text>" in page for block in stated.blocks)
    [warning] = stated.warnings
    assert "times the bound" in warning and "Warning:</strong> at 30 dB" in page


def test_both_stages_of_the_synchroniser_are_marked(example):
    marked = re.findall(r'ASYNC_REG = "TRUE" \*\)\s+reg (\w+)', example("comparator").verilog)
    assert sorted(marked) == ["loop_feedback", "loop_sampled"]
